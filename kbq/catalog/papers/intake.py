"""Stores a batch of records as papers and labels. Storing it again changes nothing."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from operator import attrgetter

from kbq.catalog.papers import (
    labelling,
    last_seen,
    paper_details,
    same_work,
    subject_counts,
    subjects,
)
from kbq.catalog.papers.deletions import meant_by, survives
from kbq.catalog.papers.identities import ID_TAKEN, Register
from kbq.catalog.papers.subjects import OwnTags
from kbq.catalog.papers.texts import detected_language, free_keywords
from kbq.catalog.schemes import practice
from kbq.catalog.schemes.scheme import every_scheme
from kbq.catalog.schemes.subject_matching import SubjectMatcher
from kbq.catalog.tagging import corrections
from kbq.catalog.tagging.corrections import Sighting
from kbq.db import identifiers, ingests, papers, schemes
from kbq.db.engine import Tx, from_lines, lock_catalog, to_lines
from kbq.db.papers import BLANK, Paper
from kbq.formats.papers import dspace
from kbq.languages import is_latin
from kbq.records import CONTENTS_MARK, Deletion, Item, Record, Rejection
from kbq.subjects import Giver, Subject, from_givers, packed, parts_of, unpacked
from kbq.text import storable
from kbq.tokens import split_words


@dataclass
class IntakeResult:
    counts: Counter[str] = field(default_factory=Counter)
    rejections: list[Rejection] = field(default_factory=list)
    unmatched: Counter[str] = field(default_factory=Counter)
    remarks: Counter[str] = field(default_factory=Counter)


@dataclass
class Intake:
    """An intake stores the records of one file in the library."""

    job_id: int
    step_id: int
    collection: str | None
    with_labels: bool
    clears_labels: bool
    unique: bool  # whether a second, different record of one paper is a fault
    _matchers: list[SubjectMatcher] = field(default_factory=list)
    _has_labelled: bool = False

    def store(self, tx: Tx, items: Sequence[Item], unit: str) -> IntakeResult:
        lock_catalog(tx)
        self._refresh_schemes(tx)
        outcome = IntakeResult()
        # In order, since a repository may delete a record and bring it back.
        for deleting, run in groupby(items, lambda item: isinstance(item, Deletion)):
            in_run = list(run)
            if deleting:
                self._delete(tx, [item for item in in_run if isinstance(item, Deletion)], outcome)
            else:
                outcome.rejections += [item for item in in_run if isinstance(item, Rejection)]
                self._store(
                    tx, [item for item in in_run if isinstance(item, Record)], unit, outcome
                )
        outcome.counts.update(read=len(items), rejected=len(outcome.rejections), items=len(items))
        return outcome

    def finish(self, tx: Tx) -> None:
        """Draws the conclusions that need the whole file."""
        lock_catalog(tx)
        self._refresh_schemes(tx)
        corrections.conclude(tx, self._matchers)
        for scheme in every_scheme(tx) if self._has_labelled else ():
            practice.recount(tx, scheme)

    def _store(self, tx: Tx, records: Sequence[Record], unit: str, outcome: IntakeResult) -> None:
        records = same_work.resolved(tx, records)
        files: list[tuple[int, tuple[str, ...]]] = []
        register, last_id = Register(tx, records), papers.last_id(tx)
        stored = dict(register.papers)
        given = [subjects.of_record(record, self._matchers) for record in records]
        known = (unpacked(paper.subjects) for paper in stored.values())
        every = set(chain.from_iterable(chain(given, known)))
        for matcher in self._matchers:
            matcher.prepare(every)
        scopes = subjects.scopes(set(chain.from_iterable(given)), self._matchers) if stored else ()
        first_lines = ingests.lines_seen(tx, self.step_id, stored) if self.unique else {}
        own_tags, sightings = OwnTags(tx, self._matchers, stored), []
        for as_read in records:
            old = register.find(as_read, first_lines if self.unique else ())
            record = last_seen.as_known(as_read, old)
            if old and last_seen.is_outdated(record, old):
                outcome.counts["unchanged"] += 1
                outcome.remarks[f"{last_seen.OUTDATED}, so the paper stays as it is"] += 1
                first_lines.setdefault(old.id, record.line)
                continue
            if old is None:
                last_id += 1
                outcome.remarks.update([ID_TAKEN] if register.is_taken(record) else [])
            as_given = subjects.of_record(record, self._matchers)
            attributed = own_tags.attributed(as_given, record, old)
            before = old or BLANK._replace(
                id=last_id, added_by=self.job_id, external_id=register.free_id(record)
            )
            paper = merged(
                before, record, attributed, self._kept(before, record, attributed, scopes)
            )
            if old is None or paper == old:
                outcome.counts["added" if old is None else "unchanged"] += 1
            elif self.unique and old.id in first_lines:
                shared = "id" if old.external_id == record.id else "DOI or id"
                place = f"{unit} {first_lines[old.id]:,}"
                cause = f"the {shared} is also on {place}, with other content"
                outcome.rejections.append(Rejection(record.line, cause, record.text))
                continue
            else:
                outcome.counts["updated"] += 1
                paper = paper._replace(revised_by=self.job_id)
            register.enter(record, paper)
            first_lines.setdefault(paper.id, record.line)
            files.append((paper.id, record.files))
            self._note(record, attributed, outcome)
            if record.catalogue:
                sightings.append(Sighting(before, record, attributed))

        added = [paper for paper in register.papers.values() if paper.id not in stored]
        revised = [new for old in stored.values() if (new := register.papers[old.id]) != old]
        papers.add(tx, added)
        papers.revise(tx, revised)
        paper_details.outdate_revised(tx, [(stored[paper.id], paper) for paper in revised])
        papers.identify(tx, register.added)
        same_work.remember_files(tx, files)
        for matcher in self._matchers:
            labelling.label_new(tx, matcher, ((paper.id, paper.subjects) for paper in added))
            corrected = corrections.observe(tx, matcher, sightings, headings_too=self.with_labels)
            # A text that changes back makes its old prediction current again.
            concerned = sorted({*corrected, *(paper.id for paper in revised)})
            labelling.refresh(tx, matcher, [register.papers[key] for key in concerned])
        if self.unique:
            ingests.remember_lines(tx, self.step_id, first_lines)
        if self.collection and first_lines:
            papers.add_to_collection(tx, self.collection, list(first_lines))

    def _delete(self, tx: Tx, deletions: Sequence[Deletion], outcome: IntakeResult) -> None:
        wanted = (known for notice in deletions for known in (notice.identity, notice.number))
        found = papers.by_identities(tx, filter(None, wanted))
        held = identifiers.of_papers(tx, {paper.id for paper in found.values()})
        present: dict[int, Paper] = {}
        for notice in deletions:
            identity, paper = notice.identity, meant_by(notice, found, held)
            outcome.counts["unchanged" if paper and paper.deleted else "deleted"] += 1
            if paper and survives(identity, held[paper.id]):
                identifiers.retire(tx, identity, paper.id)
                held[paper.id] = held[paper.id] - {identity} | {(identifiers.RETIRED, identity[1])}
                found.pop(identity, None)
            elif paper:
                present[paper.id] = paper
        # The changed hash makes its predictions and vectors stale.
        gone = [
            paper._replace(deleted=True, content_hash=0, revised_by=self.job_id)
            for paper in present.values()
            if not paper.deleted
        ]
        papers.revise(tx, gone)
        for matcher in self._matchers:
            labelling.refresh(tx, matcher, gone)

    def _refresh_schemes(self, tx: Tx) -> None:
        state = attrgetter("id", "version", "marc_field", "marc_source", "subdivisions")
        known = [state(matcher.scheme) for matcher in self._matchers]
        if list(map(state, schemes.all_schemes(tx))) != known:
            self._matchers = labelling.matchers_of(every_scheme(tx))

    def _kept(
        self, old: Paper, record: Record, given: list[Subject], scopes: Collection[subjects.Scope]
    ) -> str:
        """Returns the paper's subjects as they are to be stored."""
        known = unpacked(old.subjects)
        if self.with_labels:
            return packed(subjects.replaced(known, given, record, set(scopes), self._matchers))
        # Even so, kbq must know which values in its own field are not its to withdraw.
        if self.clears_labels:
            known = from_givers(known, Giver.UNKNOWN)
        listed = {subject.text for subject in known if subject.field == dspace.TAG_FIELD}
        guarded = [
            subject.given_by(Giver.UNKNOWN)
            for subject in given
            if subject.field == dspace.TAG_FIELD and subject.giver is not Giver.KBQ
        ]
        return packed(known + [subject for subject in guarded if subject.text not in listed])

    def _note(self, record: Record, given: Sequence[Subject], outcome: IntakeResult) -> None:
        if record.remark:
            outcome.remarks[record.remark] += 1
        if self.with_labels:
            matched, unmatched = subject_counts.of_record(given, self._matchers)
            own_tags = len(from_givers(given, Giver.KBQ))
            outcome.counts.update(
                matched_labels=matched, unmatched_labels=len(unmatched), own_tags=own_tags
            )
            outcome.unmatched.update(text[:200] for text in unmatched)
            self._has_labelled = self._has_labelled or bool(matched)


def merged(old: Paper, record: Record, subjects: Sequence[Subject], stored: str) -> Paper:
    """A field that the record lacks, or leaves empty, keeps its stored value.

    `subjects` are all that the record has, and `stored` those that the paper is to keep.
    """
    # Koha's reports have the title without its subtitle, and the first author alone.
    may_be_abridged = "marc" in papers.origin_of(old) and "marc" not in (record.origin or {})

    def fuller(known: str, given: str | None) -> str:
        return known if not given or (may_be_abridged and _starts_with(known, given)) else given

    new = old._replace(
        deleted=False,
        origin=_origin(old, record),
        date=record.date or old.date,
        subjects=stored,
        keywords=_keywords(old, record, [*subjects, *unpacked(stored)]),
        title=fuller(old.title, record.title),
        abstract=fuller(old.abstract, _abstract(old, record)),
        authors=fuller(old.authors, to_lines(record.authors or ())),
        source=record.source or old.source,
        publisher=record.publisher or old.publisher,
        full_text=record.full_text or old.full_text,
    )
    language = record.language or _language(old, new)
    if record.versions:
        new = new._replace(versions=papers.packed_versions(record.versions))
    elif versions := papers.versions_of(old):
        others = (
            version
            for version in versions
            if version.language != language
            or (new.title, language) == (old.title, old.language)
            or is_latin(version.title) != is_latin(new.title)
        )
        new = new._replace(versions=papers.packed_versions(others))
    content = _content(new)
    if not old.content_hash or content != _content(old):
        content_hash = _hash(content)
    elif old.language and language != old.language:  # models would now read the same text anew
        content_hash = _hash(f"{content}\n{language}")
    else:
        content_hash = old.content_hash
    return new._replace(language=language, content_hash=content_hash, characters=len(content))


def _abstract(old: Paper, record: Record) -> str:
    """Contents alone replace other contents, but not an abstract that another record gave."""
    if not record.abstract and old.abstract and CONTENTS_MARK not in old.abstract:
        return old.abstract
    return record.with_contents(record.abstract or "")


def _starts_with(text: str, start: str) -> bool:
    words = split_words(start)
    return split_words(text)[: len(words)] == words


def _keywords(old: Paper, record: Record, subjects: Sequence[Subject]) -> str:
    """Returns them less the headings among them, and less the tags that kbq sees again."""
    if not record.keywords:
        return old.keywords
    known = from_lines(old.keywords)
    free = {subject.text for subject in subjects if subject.giver is Giver.AUTHOR}
    others = {subject.text for subject in subjects if subject.giver is not Giver.KBQ}
    returned = {subject.text for subject in subjects} - others - set(known)
    subdivided = {text for text in others - free if len(parts_of(text)) > 1}
    return to_lines(word for word in record.keywords if word not in returned | subdivided)


def _language(old: Paper, new: Paper) -> str | None:
    """Where the record states none, a detected one follows the text, and a stated one stays."""
    if (old.title, old.abstract, old.full_text) == (new.title, new.abstract, new.full_text):
        return old.language
    if old.language and old.language != detected_language(old):
        return old.language
    return detected_language(new)


def _content(paper: Paper) -> str:
    """Empty parts leave no trace, so that a paper of any earlier release keeps its hash."""
    further = filter(None, (paper.versions, paper.full_text))
    return "\n".join((paper.title, paper.abstract, free_keywords(paper), *further))


def _hash(content: str) -> int:
    return int.from_bytes(hashlib.blake2b(content.encode(), digest_size=8).digest(), signed=True)


def _origin(old: Paper, record: Record) -> str:
    if not record.origin:
        return old.origin
    both = papers.origin_of(old) | record.origin
    return storable(json.dumps(both, sort_keys=True, ensure_ascii=False))
