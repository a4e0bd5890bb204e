"""A paper's details, which are evidence beside its text. See `kbq.details` for their kinds."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

from kbq.db import labels, models, predictions, schemes
from kbq.db.engine import Tx, from_lines
from kbq.db.papers import Paper
from kbq.details import AUTHORS, CLASSES, HEADINGS, PUBLISHER, SCHEMES, SOURCE, Detail, field_of
from kbq.formats import marc_vocabularies as marc
from kbq.records import match_key
from kbq.subjects import CATEGORIES, Giver, Subject, unpacked

_MOST_AUTHORS, _MOST_SUBJECTS = 30, 100


def of_record(paper: Paper) -> list[Detail]:
    """Returns those that its record gave, the headings of every scheme's own vocabulary too."""
    found = [Detail(AUTHORS, name) for name in from_lines(paper.authors)[:_MOST_AUTHORS]]
    found += [Detail(SOURCE, paper.source)] if paper.source else []
    found += [Detail(PUBLISHER, paper.publisher)] if paper.publisher else []
    given = subjects_of(paper)
    controlled = [subject for subject in given if is_controlled(subject)]
    # Catalogues repeat a heading without its source, which would give it away.
    if len(controlled) < len(given):
        taken = {match_key(part) for subject in controlled for part in subject.parts}
        given = [s for s in given if is_controlled(s) or match_key(s.parts[0]) not in taken]
    listed = (subject for subject in given[:_MOST_SUBJECTS] if subject.field != CATEGORIES)
    return found + [Detail(kind_of(subject), subject.text) for subject in listed]


def subjects_of(paper: Paper) -> list[Subject]:
    """Returns the cataloguers' subjects, and an author's or publisher's that name a vocabulary."""
    return [
        subject
        for subject in unpacked(paper.subjects)
        if subject.giver is Giver.CATALOGUER
        or (subject.giver is Giver.AUTHOR and subject.vocabulary)
    ]


def is_controlled(subject: Subject) -> bool:
    return bool(subject.vocabulary) or subject.field == CATEGORIES


def kind_of(subject: Subject) -> str:
    return _kind(subject.field, subject.vocabulary)


@lru_cache(maxsize=1000)
def _kind(field: str, vocabulary: str) -> str:
    is_number = marc.holds_numbers(field) or marc.is_classification(vocabulary)
    return f"{CLASSES if is_number else HEADINGS}:{vocabulary or field or HEADINGS}"


def of_scheme(name: str) -> str:
    """Returns the kind of the subjects that people have given a paper in this scheme."""
    return f"{SCHEMES}:{name}"


def of_papers(
    tx: Tx, batch: Sequence[Paper], kinds: Collection[str] | None = None
) -> list[list[Detail]]:
    """Returns each paper's details of these kinds, or of all."""
    found = {
        paper.id: [detail for detail in of_record(paper) if kinds is None or detail.kind in kinds]
        for paper in batch
    }
    if kinds is None or SCHEMES in map(field_of, kinds):
        for scheme in schemes.all_schemes(tx):
            if kinds is None or of_scheme(scheme.name) in kinds:
                for paper_id, category_id in labels.named(tx, scheme.id, found):
                    found[paper_id].append(Detail(of_scheme(scheme.name), category_id))
    return [found[paper.id] for paper in batch]


def outdate_revised(tx: Tx, changes: Sequence[tuple[Paper, Paper]]) -> None:
    """Details are not in a paper's hash, since each model reads other kinds."""
    changed = {
        new.id: {detail.kind for detail in set(of_record(old)) ^ set(of_record(new))}
        for old, new in changes
    }
    for model_id, kinds in models.details_read(tx).items() if any(changed.values()) else ():
        stale = (paper_id for paper_id, own in changed.items() if not own.isdisjoint(kinds))
        predictions.forget(tx, model_id, stale)


@contextmanager
def outdating(
    tx: Tx, scheme: schemes.SchemeRow, paper_ids: Sequence[int] | None = None
) -> Iterator[None]:
    """Makes a paper's tags in other schemes stale, if they rest on labels that change meanwhile."""
    read = models.details_read(tx, outside_scheme=scheme.id)
    readers = [model_id for model_id, kinds in read.items() if of_scheme(scheme.name) in kinds]
    before = set(labels.named(tx, scheme.id, paper_ids)) if readers else set()
    yield
    changed = before.symmetric_difference(labels.named(tx, scheme.id, paper_ids) if readers else ())
    for model_id in readers:
        predictions.forget(tx, model_id, {paper_id for paper_id, _ in changed})
