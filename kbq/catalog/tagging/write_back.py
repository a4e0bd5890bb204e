"""What it takes to write tags into a catalogue's records: their papers, and the scheme's field."""

from collections.abc import Iterator, Sequence

from kbq.catalog.papers import other_names, same_work
from kbq.catalog.papers.identities import Register
from kbq.catalog.schemes import class_numbers
from kbq.catalog.schemes.scheme import Scheme
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import models, papers, schemes
from kbq.db.engine import Tx
from kbq.db.papers import Paper
from kbq.formats.marc_vocabularies import Place
from kbq.formats.tags.dspace_tags import UUID
from kbq.formats.tags.marc_fields import MarcScheme
from kbq.records import PLAIN_NAMESPACE, Category, Identity, Record

_KNOWN_BY_ADDRESS = {
    "id.loc.gov/authorities/subjects/": "lcsh",
    "id.nlm.nih.gov/mesh/": "mesh",
    "d-nb.info/gnd/": "gnd",
    "id.worldcat.org/fast/": "fast",
    "yso.fi/onto/yso/": "yso",
}


def papers_of(tx: Tx, records: Sequence[Record]) -> list[list[Paper]]:
    """For each record, the papers that it may be, best first."""
    resolved = other_names.resolved(tx, records)
    register = Register(tx, resolved)
    named = papers.by_identities(tx, [one for record in records for one in _other_ids(record)])

    def candidates(record: Record, as_given: Record) -> Iterator[Paper]:
        for paper in register.candidates(record):
            # A catalogue may have given one 001 to two works, or replaced a record by another.
            if record.namespace == "dspace" or same_work.may_be(paper, record):
                yield paper
        for identity in filter(named.__contains__, _other_ids(as_given)):
            paper = named[identity]
            has_titles = bool(paper.title and record.title)
            if UUID.fullmatch(identity[1]) or (has_titles and same_work.is_surely(paper, record)):
                yield paper

    return [list(candidates(*pair)) for pair in zip(resolved, records, strict=True)]


def _other_ids(record: Record) -> list[Identity]:
    """Its paper may have come from a table, with one of the catalogue's numbers as its id."""
    values = (record.id, *(value for _, value in record.links))
    return [*((PLAIN_NAMESPACE, value) for value in values), *record.other_ids]


def in_marc(tx: Tx, judge: Judge) -> MarcScheme:
    scheme = judge.scheme

    def category(name: str) -> Category | None:
        row = scheme.by_row.row_of(name) or ("://" in name and scheme.match(name))
        return scheme.by_row[row] if row else None

    return MarcScheme(
        name=scheme.name,
        number=scheme.id,
        place=Place.of(scheme.marc_field, scheme.marc_source),
        ranked=judge.policy.name == "primary",
        models={model.id for model in models.all_models(tx) if model.scheme_id == scheme.id},
        category=category,
        meant_by=lambda line: scheme.by_row[row].id if (row := scheme.match(line)) else None,
    )


def likely_source(tx: Tx, scheme: Scheme) -> str | None:
    """The code of the vocabulary that a scheme without MARC settings looks like."""
    if scheme.marc_field or scheme.marc_source:
        return None
    if scheme.numbering == class_numbers.DEWEY:
        return "ddc"
    some = schemes.page(tx, scheme.id, after=0, limit=20, retired=False).values()
    addresses = " ".join(one.uri or "" for one in some)
    return next((code for start, code in _KNOWN_BY_ADDRESS.items() if start in addresses), None)
