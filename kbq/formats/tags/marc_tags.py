"""Tags out as MARCXML: brief records, to be merged into the catalogue's own by their 001."""

from collections.abc import Iterable, Iterator
from typing import IO, Any

from kbq.records import RELEASED, Category, Tagged
from kbq.text import clean

_NAMESPACE = "http://www.loc.gov/MARC21/slim"
# A revised record of a printed monograph, in Unicode, at the abbreviated level.
_LEADER = "00000cam a22000003u 4500"
_LINKS_FROM = 900  # above the linking numbers that the catalogue's record may use already


def write(tagged: Iterable[Tagged], out: IO[str]) -> None:
    from xml.etree.ElementTree import tostring

    import pymarc

    out.write(f'<?xml version="1.0" encoding="UTF-8"?>\n<collection xmlns="{_NAMESPACE}">\n')
    for paper in tagged:
        record = pymarc.Record(leader=_LEADER, force_utf8=True)
        record.add_ordered_field(*_description(paper), *_subjects(paper))
        out.write(tostring(pymarc.record_to_xml_node(record), encoding="unicode") + "\n")
    out.write("</collection>\n")


def _description(paper: Tagged) -> Iterator[Any]:
    from pymarc import Field

    for tag, data in ({"001": paper.id} | paper.origin.get("marc", {})).items():
        yield Field(tag, data=data)
    if doi := paper.origin.get("doi"):
        yield _field("024", "7 ", ("a", doi), ("2", "doi"))
    yield _field("245", "00", ("a", paper.title or "[No title]"))
    for category in paper.withdrawn:
        # MARC has no field for this, and 59X is set aside for local notes.
        yield _field("599", "  ", ("a", "Withdrawn subject"), ("b", category.name), _id(category))


def _subjects(paper: Tagged) -> Iterator[Any]:
    if paper.verdict.status not in RELEASED:
        return
    confidences = {one.category: one.confidence for one in paper.verdict.ranking}
    for place, category in enumerate(paper.categories, 1):
        # The first indicator tells primary from secondary; "7" says that $2 names the source.
        indicators = "17" if place == 1 else "27"
        heading = (("a", category.name), ("2", "local"), _id(category))
        if paper.verdict.status == "confirmed":
            yield _field("650", indicators, *heading)
            continue
        link = ("8", f"{_LINKS_FROM + place}\\p")
        yield _field("650", indicators, link, *heading)
        yield _field(
            "883",
            "0 ",
            link,
            ("a", f"kbq model {paper.model}"),
            ("c", f"{confidences[category.id]:.4f}"),
            ("d", f"{paper.changed_at:%Y%m%d}"),
        )


def _id(category: Category) -> tuple[str, str]:
    return "0", category.uri or f"(local){category.id}"


def _field(tag: str, indicators: str, *subfields: tuple[str, str]) -> Any:
    from pymarc import Field, Indicators, Subfield

    return Field(tag, Indicators(*indicators), [Subfield(c, clean(text)) for c, text in subfields])
