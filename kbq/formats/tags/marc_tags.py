"""Tags out as brief MARCXML records, which describe nothing and must not replace a record."""

from collections.abc import Iterable, Iterator
from typing import IO

from kbq.formats.marc_vocabularies import LOCAL, TOPICS
from kbq.formats.tags import marc_fields, marc_xml
from kbq.formats.tags.marc_fields import Field, MarcScheme
from kbq.records import BIBLIONUMBER, RELEASED, Tagged
from kbq.text import clean

_NAMESPACE = "http://www.loc.gov/MARC21/slim"
# A revised record of a printed monograph, in Unicode, at the abbreviated level.
_LEADER = "00000cam a22000003u 4500"


def write(tagged: Iterable[Tagged], out: IO[str], scheme: MarcScheme) -> None:
    out.write(f'<?xml version="1.0" encoding="UTF-8"?>\n<collection xmlns="{_NAMESPACE}">\n')
    for paper in tagged:
        fields = sorted((*_description(paper), *_subjects(paper, scheme)), key=lambda one: one.tag)
        content = "".join((*_control_fields(paper), *map(marc_xml.element_of, fields)))
        out.write(f"<record><leader>{_LEADER}</leader>{content}</record>\n")
    out.write("</collection>\n")


def _control_fields(paper: Tagged) -> Iterator[str]:
    made_up = {} if BIBLIONUMBER in paper.origin else {"001": paper.id}
    for tag, data in (made_up | paper.origin.get("marc", {})).items():
        yield f'<controlfield tag="{tag}">{marc_xml.escape(clean(data))}</controlfield>'


def _description(paper: Tagged) -> Iterator[Field]:
    if doi := paper.origin.get("doi"):
        yield Field("024", "7 ", [("a", doi), ("2", "doi")])
    yield Field("245", "00", [("a", paper.title or "[No title]")])
    for category in paper.withdrawn:
        # MARC has no field for this, and 59X is set aside for local notes.
        named = [("b", category.name), ("0", category.uri or category.id)]
        yield Field("599", "  ", [("a", "Withdrawn subject"), *named])
    if number := paper.origin.get(BIBLIONUMBER):
        yield Field("999", "  ", [("c", number)])


def _subjects(paper: Tagged, scheme: MarcScheme) -> Iterator[Field]:
    tags = paper.categories if paper.verdict.status in RELEASED else []
    for category, link in zip(tags, scheme.free_links(), strict=False):
        heading, *note = marc_fields.fields_of(paper, category, scheme, link)
        if scheme.place == (TOPICS, LOCAL) and not category.uri:
            # Scripts read the category's id here.
            heading = heading._replace(subfields=[*heading.subfields, ("0", category.id)])
        yield from (heading, *note)
