"""Tags into MARCXML. The file is cut at its tags and joined again, so all else keeps its bytes."""

import codecs
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from html import escape

from kbq.errors import InputError
from kbq.formats import xml_stream
from kbq.formats.papers import marc_records
from kbq.formats.papers.source import InputFile
from kbq.formats.tags import marc_drafts
from kbq.formats.tags.catalogue_records import CatalogueRecord, Filler
from kbq.formats.tags.category_fields import Field
from kbq.formats.tags.marc_fields import MarcScheme
from kbq.text import MAX_RECORD_CHARACTERS, CutOffError, Lines, as_cut_off, too_long

_CHUNK = 1 << 18
_OPAQUE = r"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)"
_REST_OF_TAG = r"""(?=[\s/>])(?:[^<>"']|"[^<"]*"|'[^<']*')*+>"""
_RECORD = re.compile(rf"{_OPAQUE}|<(?P<end>/)?(?P<prefix>[\w.-]+:|)record{_REST_OF_TAG}", re.S)
_FIELD = re.compile(
    rf"{_OPAQUE}|<(?P<end>/)?(?P<prefix>[\w.-]+:|)(?:control|data)field{_REST_OF_TAG}", re.S
)
_IS_MARC = re.compile(r"<(?:[\w.-]+:)?(?:leader|controlfield|datafield)[\s/>]")
_PREFIX = re.compile(r"[<\s]([A-Za-z_][\w.-]*+):[\w.-]")
_CONTROL_NUMBER = re.compile(r"""tag=["']001["']>([ -;=-~]{1,100})<""")
_NAMESPACE = re.compile(r"""\sxmlns(?::[\w.-]+)?=(?:"[!#-~]*"|'[!-&(-~]*')""")


def _element(field: Field, prefix: str, declarations: str) -> str:
    (first, second), name = list(field.indicators), f"{prefix}subfield"
    subfields = "".join(
        f'<{name} code="{code}">{escape(text, quote=False)}</{name}>'
        for code, text in field.subfields
    )
    attributes = f'tag="{field.tag}" ind1="{first}" ind2="{second}"'
    return f"<{prefix}datafield{declarations} {attributes}>{subfields}</{prefix}datafield>"


class _Coding:
    """How the file's bytes are cut as text, and put together again unchanged."""

    def __init__(self, lines: Lines) -> None:
        self._encoding = lines.encoding.removesuffix("-sig")
        wide = re.match(r"utf-(16|32)", lines.encoding)
        order = "be" if lines.start.startswith((b"\xfe\xff", b"\0")) else "le"
        self.carrier = f"{wide[0]}-{order}" if wide else "latin-1"
        self._is_wide = bool(wide)

    def text(self, carried: str) -> str:
        return carried if self._is_wide else carried.encode(self.carrier).decode(self._encoding)

    def carried(self, text: str) -> str:
        if self._is_wide:
            return text
        encoding = "utf-8" if self._encoding == "utf-8" else "ascii"
        return text.encode(encoding, "xmlcharrefreplace").decode(self.carrier)

    def encoded(self, carried: str) -> bytes:
        return carried.encode(self.carrier)


def records(
    source: InputFile, schemes: Mapping[str, MarcScheme]
) -> Iterator[CatalogueRecord | Filler]:
    from lxml import etree

    coding, line = _Coding(source.lines), 1
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    for text, is_record in _pieces(source.lines, coding):
        place, line = f"line {line:,}", line + text.count("\n")
        if not is_record:
            yield Filler(coding.encoded(text))
            continue
        # Its prefixes may have been declared anywhere above it.
        prefixes = set(_PREFIX.findall(text)) - {"xml", "xmlns"}
        declared = "".join(f' xmlns:{prefix}="urn:{n}"' for n, prefix in enumerate(prefixes))
        try:
            element = etree.fromstring(coding.text(f"<r{declared}>{text}</r>"), parser)[0]
            record, spans = marc_records.from_element(element), _spans(text)
        except (etree.XMLSyntaxError, UnicodeError):
            known = _CONTROL_NUMBER.search(text)
            name = f"{place} ({known[1]})" if known else place
            yield CatalogueRecord(
                name, None, fault="it is damaged: not well-formed XML in the file's encoding"
            )
            continue
        fault = (
            "its fields are not laid out as MARCXML's" if len(spans) != len(record.fields) else ""
        )
        sizes = list(map(marc_drafts.size_of, record.fields))
        rebuild = partial(_record, text, spans, coding)
        parsed = marc_drafts.Parsed(coding.encoded(text), record, sizes, rebuild)
        yield marc_drafts.catalogue_record(place, parsed, source, schemes, fault)


def _pieces(lines: Lines, coding: _Coding) -> Iterator[tuple[str, bool]]:
    """Yield all of the file in parts, each with whether it is a MARC record.

    A service may wrap those.
    """
    rest, has_records = "", False
    for chunk in _chunks(lines, coding):
        rest, done, opened = rest + chunk, 0, None
        for tag in _RECORD.finditer(rest):
            if tag["prefix"] is None or tag[0].endswith("/>"):
                continue
            if opened is not None and _IS_MARC.search(rest, opened, tag.start()):
                end = tag.end() if tag["end"] else tag.start()  # one that is not closed is damaged
                yield from ((rest[done:opened], False), (rest[opened:end], True))
                done, has_records = end, True
            opened = None if tag["end"] else tag.start()
        if len(rest := rest[done:]) > MAX_RECORD_CHARACTERS:
            raise too_long("a record, or what stands between two,")
    root = xml_stream.root_of(lines)
    is_closed = root == "record" or re.search(rf"</(?:[\w.-]+:)?{re.escape(root)}\s*>", rest)
    if _IS_MARC.search(re.sub(_OPAQUE, "", rest, flags=re.S)) or (has_records and not is_closed):
        raise CutOffError(0, f"<{root}> is not closed")
    if not has_records:
        raise InputError(f"this is XML whose root is <{root}>, with no MARC records.")
    yield rest, False


def _chunks(lines: Lines, coding: _Coding) -> Iterator[str]:
    with as_cut_off():
        yield from codecs.iterdecode(iter(partial(lines.raw.read, _CHUNK), b""), coding.carrier)


def _spans(record: str) -> list[tuple[int, int]]:
    """Find where each field's element starts and ends."""
    spans, start = [], 0
    for tag in (match for match in _FIELD.finditer(record) if match["prefix"] is not None):
        start = start if tag["end"] else tag.start()
        if tag["end"] or tag[0].endswith("/>"):
            spans.append((start, tag.end()))
    return spans


def _record(
    text: str, spans: Sequence[tuple[int, int]], coding: _Coding, new: Sequence[int | Field]
) -> bytes:
    # What stands before a field, such as its indentation or a comment, goes with it.
    starts = [len(text[: spans[0][0]].rstrip(" \t\r\n")), *(end for _, end in spans[:-1])]
    gaps = [text[before:start] for before, (start, _) in zip(starts, spans, strict=True)]
    indentation = gaps[0]
    opening = text[spans[0][0] + 1 : spans[0][1]].partition(">")[0]
    name = re.split(r"[\s/]", opening, maxsplit=1)[0]
    declarations = "".join(_NAMESPACE.findall(opening))  # where each field has its own
    prefix = "".join(name.rpartition(":")[:2])
    parts, passed = [text[: starts[0]]], 0
    for field in (*new, len(spans)):
        if isinstance(field, Field):
            parts += [indentation, coding.carried(_element(field, prefix, declarations))]
            continue
        parts += [gap for gap in gaps[passed:field] if gap.strip()]  # of fields that have gone
        parts.append(text[starts[field] : spans[field][1]] if field < len(spans) else "")
        passed = field + 1
    return coding.encoded("".join((*parts, text[spans[-1][1] :])))
