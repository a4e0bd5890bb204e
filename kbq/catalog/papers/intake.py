"""Stores a batch of records as papers and labels. Storing it again changes nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter

from kbq.catalog.papers import collections, labelling, other_names, subjects
from kbq.catalog.papers.identities import ID_TAKEN, Register, survives
from kbq.catalog.papers.merging import merged
from kbq.catalog.papers.own_tags import REPOSITORIES, OwnTags
from kbq.catalog.schemes.scheme import Scheme, every_scheme
from kbq.catalog.tagging import tag_history
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import identifiers, models, papers, predictions, rejects, schemes
from kbq.db.bulk import from_lines, to_lines
from kbq.db.engine import Tx, lock_catalog
from kbq.db.papers import Paper
from kbq.records import Deletion, Identity, Item, Record, Rejection


@dataclass
class Outcome:
    counts: Counter[str] = field(default_factory=Counter)
    rejections: list[Rejection] = field(default_factory=list)
    unmatched: Counter[str] = field(default_factory=Counter)
    remarks: Counter[str] = field(default_factory=Counter)


@dataclass
class Intake:
    """One file's way into the library."""

    job_id: int
    step_id: int
    collection: str | None
    with_labels: bool
    clears_labels: bool
    unique: bool  # whether a second, different record of one paper is a fault
    _schemes: list[Scheme] = field(default_factory=list)

    def store(self, tx: Tx, items: Sequence[Item], unit: str) -> Outcome:
        lock_catalog(tx)
        self._refresh_schemes(tx)
        outcome = Outcome()
        # In order, since a repository may delete a record and bring it back.
        for deleting, run in groupby(items, lambda item: isinstance(item, Deletion)):
            some = list(run)
            if deleting:
                self._delete(
                    tx, [one.identity for one in some if isinstance(one, Deletion)], outcome
                )
            else:
                outcome.rejections += [one for one in some if isinstance(one, Rejection)]
                self._store(tx, [one for one in some if isinstance(one, Record)], unit, outcome)
                outcome.counts["read"] += len(some)
        outcome.counts.update(rejected=len(outcome.rejections), items=len(items))
        return outcome

    def _store(self, tx: Tx, records: Sequence[Record], unit: str, outcome: Outcome) -> None:
        records = other_names.resolved(tx, records)
        files: list[tuple[int, tuple[str, ...]]] = []
        register, last_id = Register(tx, records), papers.last_id(tx)
        stored = dict(register.papers)
        given = {line for record in records for line in self._subjects(record)}
        for scheme in self._schemes if given else ():
            scheme.match_each(given.union(*(from_lines(one.subjects) for one in stored.values())))
        first_lines = rejects.lines_seen(tx, self.step_id, stored) if self.unique else {}
        from_repository = any(record.namespace in REPOSITORIES for record in records)
        own_tags = OwnTags(tx, self._schemes, list(stored)) if from_repository else None
        for record in records:
            old = register.find(record, first_lines if self.unique else ())
            if old is None:
                last_id += 1
                outcome.remarks.update([ID_TAKEN] if register.is_taken(record) else [])
            elif own_tags:
                record = own_tags.removed_from(record, old)
            paper = self._merged(old or self._blank(last_id, register.free_id(record)), record)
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
            self._note(record, outcome)

        added = [paper for paper in register.papers.values() if paper.id not in stored]
        revised = [new for old in stored.values() if (new := register.papers[old.id]) != old]
        papers.add(tx, added)
        papers.revise(tx, revised)
        _outdate_by_credits(tx, [(stored[paper.id], paper) for paper in revised])
        papers.identify(tx, register.added)
        other_names.remember_files(tx, files)
        for scheme in self._schemes:
            labelling.label_new(tx, scheme, ((paper.id, paper.subjects) for paper in added))
            labelling.relabel(tx, scheme, revised)
        self._record_tags(
            tx,
            [
                paper
                for paper in revised
                if stored[paper.id].deleted or paper.content_hash != stored[paper.id].content_hash
            ],
        )
        if self.unique:
            rejects.remember_lines(tx, self.step_id, first_lines)
        if self.collection and first_lines:
            name = collections.stored_name(tx, self.collection)
            papers.add_to_collection(tx, name, list(first_lines))

    def _delete(self, tx: Tx, identities: Sequence[Identity], outcome: Outcome) -> None:
        found = papers.by_identities(tx, identities)
        held = identifiers.of_papers(tx, {paper.id for paper in found.values()})
        present: dict[int, Paper] = {}
        for identity in filter(found.__contains__, dict.fromkeys(identities)):
            paper = found[identity]
            if survives(identity, held[paper.id]):
                identifiers.retire(tx, identity, paper.id)
                held[paper.id] = held[paper.id] - {identity} | {(identifiers.RETIRED, identity[1])}
            else:
                present[paper.id] = paper
        # The changed hash makes its predictions and vectors stale.
        gone = [
            paper._replace(deleted=True, content_hash=0, revised_by=self.job_id)
            for paper in present.values()
            if not paper.deleted
        ]
        papers.revise(tx, gone)
        for scheme in self._schemes:
            labelling.relabel(tx, scheme, gone)
        self._record_tags(tx, gone)
        outcome.counts["deleted"] += len(gone)

    def _record_tags(self, tx: Tx, changed: Sequence[Paper]) -> None:
        """A text that changes back makes its old prediction current again."""
        for scheme in self._schemes if changed else ():
            tag_history.record_changes(tx, scheme.id, Judge.of(tx, scheme).verdicts(tx, changed))

    def _refresh_schemes(self, tx: Tx) -> None:
        state = attrgetter("id", "version", "marc_field", "marc_source")
        if list(map(state, schemes.all_schemes(tx))) != list(map(state, self._schemes)):
            self._schemes = every_scheme(tx)

    def _blank(self, paper_id: int, external_id: str) -> Paper:
        return Paper(
            paper_id, 0, 0, self.job_id, None, False, external_id, None, "", "", "", "", ""
        )

    def _merged(self, old: Paper, record: Record) -> Paper:
        lines = subjects.replaced(old, self._subjects(record), self._schemes)
        return merged(old, record, "" if self.clears_labels else to_lines(lines))

    def _subjects(self, record: Record) -> Sequence[str]:
        return subjects.of_record(record, self._schemes) if self.with_labels else ()

    def _note(self, record: Record, outcome: Outcome) -> None:
        if record.remark:
            outcome.remarks[record.remark] += 1
        lines = self._subjects(record)
        matched = subjects.texts([one for one in lines if any(s.match(one) for s in self._schemes)])
        for subject in subjects.texts(lines):
            if subject in matched:
                outcome.counts["matched_labels"] += 1
            else:
                outcome.counts["unmatched_labels"] += 1
                outcome.unmatched[subject[:200]] += 1


def _outdate_by_credits(tx: Tx, changes: Sequence[tuple[Paper, Paper]]) -> None:
    """Authors and source are not in a paper's hash, since most models do not read them."""
    for name in ("authors", "source"):
        changed = [new.id for old, new in changes if getattr(old, name) != getattr(new, name)]
        for model in models.all_models(tx) if changed else ():
            if name in model.data.fields:
                predictions.forget(tx, model.id, changed)
