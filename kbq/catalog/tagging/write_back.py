"""Finds the papers of a catalogue's records, and gives each record its paper's tags."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from kbq.catalog.papers import other_names, same_work
from kbq.catalog.papers.identities import Register
from kbq.catalog.schemes import class_numbers
from kbq.catalog.schemes.scheme import Scheme
from kbq.catalog.tagging.export import Export
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import models, papers
from kbq.db.engine import Tx
from kbq.db.papers import Paper
from kbq.formats.marc_vocabularies import Place
from kbq.formats.tags.dspace_tags import UUID
from kbq.formats.tags.held import Between, Change, Draft, Held, UnsafeError
from kbq.formats.tags.marc_fields import MarcScheme
from kbq.records import PLAIN_NAMESPACE, Category, Identity, Record, Tagged

_RECORDS_AT_ONCE = 500


@dataclass(frozen=True)
class Revision:
    """What becomes of one record. Its mappings are by the scheme's name."""

    held: Held
    paper_id: int | None  # None if the library lacks it
    content: bytes | None  # None if it must be left out
    tagged: Mapping[str, Tagged] = field(default_factory=dict)
    changes: Mapping[str, Change] = field(default_factory=dict)
    fault: str = ""  # why it could not take its tags

    @property
    def is_changed(self) -> bool:
        return self.content not in (None, self.held.content)


def located(
    tx: Tx, parts: Iterable[Held | Between]
) -> Iterator[list[tuple[Held | Between, Paper | None]]]:
    """Yield a file's parts in pages, each with its paper if it is a record that has one."""
    remaining = iter(parts)
    while page := list(islice(remaining, _RECORDS_AT_ONCE)):
        records = [part.record if isinstance(part, Held) else None for part in page]
        found = iter(_papers_of(tx, list(filter(None, records))))
        yield [
            (part, next(found) if record else None)
            for part, record in zip(page, records, strict=True)
        ]


def revisions(
    tx: Tx, parts: Iterable[Held | Between], exports: Sequence[Export]
) -> Iterator[Revision | Between]:
    """Yield a file's parts in their order, the records with the tags of all these exports."""
    for page in located(tx, parts):
        rows = {paper.id for _, paper in page if paper}
        by_scheme = [{tags.id: tags for tags in export.of_rows(rows)} for export in exports]
        for part, paper in page:
            if isinstance(part, Between):
                yield part
            elif paper is None:
                yield Revision(part, None, part.content, fault=part.fault)
            else:
                found = filter(None, (tagged.get(paper.external_id) for tagged in by_scheme))
                yield _revision(part, paper, {tags.scheme: tags for tags in found})


def _revision(held: Held, paper: Paper, tagged: Mapping[str, Tagged]) -> Revision:
    if held.draft is None:
        return Revision(held, paper.id, held.content, tagged)
    try:
        draft = held.draft(papers.origin_of(paper))
        changes = _applied(draft, tagged)
        return Revision(held, paper.id, draft.content(), tagged, changes)
    except UnsafeError as error:
        content = held.content if error.may_pass else None
        return Revision(held, paper.id, content, tagged, fault=str(error))


def _applied(draft: Draft, tagged: Mapping[str, Tagged]) -> dict[str, Change]:
    changes = {scheme: draft.apply(tags) for scheme, tags in tagged.items()}
    if len(changes) > 1 and any(change.before for change in changes.values()):
        # One scheme may have done without a heading that another then removed or reworded.
        for scheme, tags in tagged.items():
            changes[scheme] = Change(changes[scheme].before, draft.apply(tags).after)
    return changes


def _papers_of(tx: Tx, records: Sequence[Record]) -> list[Paper | None]:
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

    return [next(candidates(*pair), None) for pair in zip(resolved, records, strict=True)]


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
        names_source=bool(scheme.marc_source),
        ranked=judge.policy.name == "primary",
        models={model.id for model in models.all_models(tx) if model.scheme_id == scheme.id},
        category=category,
        meant_by=lambda line: scheme.by_row[row].id if (row := scheme.match(line)) else None,
    )


def may_be_dewey(scheme: Scheme) -> bool:
    """Other decimal classifications look the same, so only a setting puts numbers into 082."""
    return scheme.numbering == class_numbers.DEWEY and not (scheme.marc_field or scheme.marc_source)
