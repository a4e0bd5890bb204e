"""Doubts about catalogued records, and the headings that reviewers have rejected."""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from shlex import quote
from typing import TYPE_CHECKING, Self

from kbq.catalog.schemes.scheme import Scheme
from kbq.catalog.schemes.subject_matching import SubjectMatcher
from kbq.catalog.tagging.corrections import CATALOGUE
from kbq.catalog.tagging.decided_tags import cataloguers_tags, rejected
from kbq.catalog.tagging.verdicts import corrections_of, with_ancestors
from kbq.db import decisions, doubts, labels, papers, schemes
from kbq.db.doubts import Search, StoredDoubt
from kbq.db.engine import Tx
from kbq.db.papers import Condition, Paper
from kbq.errors import counted, first_few
from kbq.results.review import DoubtedPaper, DoubtedSubject, RejectedHeading
from kbq.subjects import Giver, unpacked

if TYPE_CHECKING:
    from kbq.learning.doubts import Doubt


@dataclass(frozen=True)
class Catalogue:
    """A scheme's catalogued records at one moment."""

    scheme: Scheme
    records: dict[int, tuple[int, str]]  # the content hash and the subjects, by row id
    search: Search

    @classmethod
    def read(cls, tx: Tx, scheme: Scheme) -> Self:
        """Its fingerprint ignores decisions, or each one would cost a new search."""
        settings = (
            scheme.version,
            scheme.tagging,
            scheme.subdivisions,
            scheme.marc_field,
            scheme.marc_source,
        )
        digest = hashlib.sha256(
            repr((settings, sorted(schemes.irregular_keys(tx, scheme.id)))).encode()
        )
        records = {}
        for paper_id, content_hash, subjects in doubts.catalogued_records(tx, scheme.id):
            records[paper_id] = content_hash, subjects
            digest.update(f"{paper_id} {content_hash} {subjects}\n".encode())
        return cls(scheme, records, Search(scheme.id, digest.hexdigest(), decisions.last_id(tx)))

    def is_searched(self, tx: Tx) -> bool:
        """A search passes over decided papers, so one whose decision was undone needs another."""
        last = doubts.last_search(tx, self.scheme.id)
        if last is None or last.fingerprint != self.search.fingerprint:
            return False
        undone = decisions.undone_since(tx, self.scheme.id, last.last_decision)
        return self.records.keys().isdisjoint(undone)

    def store(self, tx: Tx, found: Mapping[int, "Doubt"]) -> int:
        """Keeps the doubts about the records that are still as they were read, and counts them."""
        matcher, kept = SubjectMatcher(self.scheme), list[StoredDoubt]()
        for page in papers.pages(tx, papers.with_ids(tx, found)):
            removed = corrections_of(tx, self.scheme, [paper.id for paper in page], {})
            matcher.prepare(subject for paper in page for subject in unpacked(paper.subjects))
            for paper in page:
                if self.records.get(paper.id) == (paper.content_hash, paper.subjects):
                    refused = removed[paper.id].removed if paper.id in removed else []
                    kept += filter(None, [_stored(matcher, paper, found[paper.id], refused)])
        doubts.store(tx, self.search, kept)
        return len(kept)


def _stored(
    matcher: SubjectMatcher, paper: Paper, doubt: "Doubt", refused: Sequence[str]
) -> StoredDoubt | None:
    """No subject is missing that the record has or implies, or that a cataloguer took out of it."""
    scheme = matcher.scheme
    present = (subject for subject in unpacked(paper.subjects) if subject.giver is not Giver.AUTHOR)
    tags = {scheme.split(tag)[0] for tag in map(matcher.category_id, present) if tag}
    needless = {*tags, *refused}
    if doubt.missing:
        needless |= with_ancestors(scheme, tags.difference(doubt.wrong))
    missing = {tag: chance for tag, chance in doubt.missing.items() if tag not in needless}
    if not (chances := [*doubt.wrong.values(), *missing.values()]):
        return None
    # A record's mistakes often have one cause, so together they are no surer than one can be.
    chance = doubt.tempered(round(1 - math.prod(1 - chance for chance in chances), 4))
    wrong, missing = (
        {tag: doubt.tempered(own) for tag, own in tags.items()} for tags in (doubt.wrong, missing)
    )
    alternatives = [tag for tag in doubt.alternatives if tag not in needless]
    judged = scheme.id, paper.id, scheme.version, paper.content_hash, paper.subjects
    return StoredDoubt(*judged, chance, wrong, missing, alternatives)


def listing(tx: Tx, scheme: Scheme, members: Condition, limit: int | None) -> list[DoubtedPaper]:
    found = doubts.likeliest_first(tx, scheme.id, members, limit)
    paper_ids = [doubt.paper_id for doubt in found]
    given = scheme.labels_of(tx, paper_ids)
    scheme.fetch({tag for doubt in found for tag in doubt.missing})

    def named(chances: Mapping[str, float]) -> list[DoubtedSubject]:
        return [
            DoubtedSubject(category=tag, name=scheme.category(tag).name, score=chance)
            for tag, chance in chances.items()
        ]

    return [
        DoubtedPaper(
            id=paper.external_id,
            title=paper.title,
            categories=given.get(paper.id, []),
            score=doubt.chance,
            wrong=named(doubt.wrong),
            missing=named(doubt.missing),
            reason=in_words(scheme, doubt),
        )
        for paper, doubt in zip(papers.by_ids(tx, paper_ids), found, strict=True)
    ]


def in_words(scheme: Scheme, doubt: StoredDoubt) -> str:
    return "; ".join(
        f"{scheme.in_words(tag)} may be {fault}"
        for fault, tags in (("wrong", doubt.wrong), ("missing", doubt.missing))
        for tag in tags
    )


def rejected_headings(tx: Tx, scheme: Scheme, members: Condition) -> Iterator[RejectedHeading]:
    """Yields the cataloguers' subjects that a reviewer has left out, and a record still has."""
    matcher = SubjectMatcher(scheme)
    for page in papers.pages(
        tx, members, decisions.decided(scheme.id), labels.catalogued(scheme.id)
    ):
        paper_ids = [paper.id for paper in page]
        history = decisions.history(tx, scheme.id, paper_ids)
        decided = {made.paper_id: made for made in history}
        by_people = {made.paper_id: made for made in history if made.decided_by != CATALOGUE}
        chosen = scheme.labels_of(tx, paper_ids)
        matcher.prepare(subject for paper in page for subject in unpacked(paper.subjects))
        for paper in page:
            decision, subjects = decided.get(paper.id), unpacked(paper.subjects)
            if decision is None or scheme.reopens(decision.categories):
                continue
            left_out = rejected(decision, cataloguers_tags(matcher, subjects))
            given = {(subject.text, subject.field): tag for subject, tag in left_out.items()}
            review = by_people.get(paper.id, decision)
            for (text, field), tag in given.items():
                if tag not in chosen.get(paper.id, ()):
                    yield RejectedHeading(
                        id=paper.external_id,
                        title=paper.title,
                        heading=text,
                        field=field,
                        category=tag,
                        decided_by=review.decided_by,
                        decided_at=review.decided_at,
                    )


def reminders(tx: Tx, scheme: Scheme, members: Condition) -> list[str]:
    """Returns a sentence about the rejected headings, if there are any."""
    listed = [f'"{left.heading}" in {left.id}' for left in rejected_headings(tx, scheme, members)]
    if not listed:
        return []
    command = "`kbq papers doubts --rejected`"
    if schemes.all_schemes(tx)[1:]:
        command = f"`kbq papers doubts --rejected --scheme {quote(scheme.name)}`"
    return [
        f"Reviewers have rejected {counted(len(listed), 'heading')} that only a cataloguer can "
        f"remove: {first_few(listed)}. See {command}."
    ]
