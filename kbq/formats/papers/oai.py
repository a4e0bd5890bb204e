"""OAI-PMH replies, with records in any format that `xml_papers` knows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from kbq.errors import InputError
from kbq.formats import xml_records, xml_stream
from kbq.formats.papers import xml_papers
from kbq.formats.papers.source import InputFile
from kbq.formats.xml_records import IllFormed
from kbq.formats.xml_stream import local_name, text_of
from kbq.records import Item, Rejection
from kbq.text import Lines, clean


class ProtocolError(InputError):
    def __init__(self, code: str, message: str) -> None:
        self.code = code
        super().__init__(f"the repository answered {code} ({message[:200] or 'no details'}).")


@dataclass
class Envelope:
    """What a reply says besides its records, once they have been read."""

    date: str = ""
    token: str = ""
    is_oai: bool = False


def recognises(lines: Lines) -> bool:
    return xml_stream.is_xml(lines) and xml_stream.root_of(lines) == "OAI-PMH"


def read(source: InputFile, envelope: Envelope | None = None) -> Iterator[Item]:
    envelope = envelope or Envelope()
    wanted = ("record", "dc", "responseDate", "resumptionToken", "error")
    for element in xml_records.records(source.lines, wanted):
        if isinstance(element, IllFormed):
            yield xml_papers.rejection_of(element)
            continue
        match local_name(element):
            case "responseDate":
                envelope.date, envelope.is_oai = clean(text_of(element)), True
            case "resumptionToken":
                envelope.token = text_of(element).strip()
            case "error" if element.get("code") != "noRecordsMatch":
                raise ProtocolError(clean(element.get("code", "")), clean(text_of(element)))
            case "record" | "dc":
                empty = Rejection(element.sourceline, "the record has no header and no content", "")
                name = clean(element.findtext("{*}header/{*}identifier", ""))[:200]
                item = xml_papers.item_of(element, source) or empty
                # A line's number does not lead to a record of a repository.
                if name and isinstance(item, Rejection):
                    item = replace(item, cause=f"{item.cause} ({name})")
                yield item
