"""Takes a catalogue's records in as papers, and keeps a copy of each to tell when it changes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from kbq.catalog.papers.intake import Intake, IntakeResult
from kbq.catalog.tagging import write_back
from kbq.connectors.contract import Connector, Entry
from kbq.db import connections, ingests, journal, papers
from kbq.db.connections import ConnectionRow, Copy
from kbq.db.engine import Tx, lock_catalog
from kbq.db.journal import Line
from kbq.records import Deletion, Record
from kbq.text import storable


@dataclass
class Copies:
    connection: ConnectionRow
    connector: Connector
    job_id: int
    step_id: int

    def __post_init__(self) -> None:
        self.intake = Intake(
            self.job_id, self.step_id, None, with_labels=True, clears_labels=False, unique=True
        )

    def take_in(self, tx: Tx, entries: Sequence[Entry], *, again: bool = False) -> IntakeResult:
        """Store the records that differ from their copies or, with `again`, all of them."""
        lock_catalog(tx)
        contents, own = dict(entries), self.connection.id
        old = connections.copies(tx, own, contents)
        connections.change_copies(tx, own, old, listed_by=self.job_id)
        changed = [
            Entry(key, content)
            for key, content in contents.items()
            if again or key not in old or old[key].content != content
        ]
        read = {entry.key: self.connector.record(entry, {}) for entry in changed}
        faults = {key: found.fault for key, found in read.items() if found.fault}
        records = {
            key: replace(found.record, line=line)
            for line, (key, found) in enumerate(read.items())
            if found.record
        }
        faults |= self._keep_apart(tx, records)
        usable = [record for key, record in records.items() if key not in faults]
        outcome = self.intake.store(tx, usable, "record")
        ingests.forget_lines(tx, self.step_id)
        outcome.counts.update(
            read=len(contents) - len(usable),
            unchanged=len(contents) - len(usable) - len(faults),
            rejected=len(faults),
        )
        faults |= {changed[rejection.line].key: rejection.cause for rejection in outcome.rejections}
        paper_ids = self._papers(tx, {key: records[key] for key in records if key not in faults})
        skipped_by = {key: copy.skipped_by for key, copy in old.items()}
        copies = [
            Copy(own, key, paper_ids.get(key), content, self.job_id, skipped_by.get(key, 0))
            for key, content in changed
        ]
        connections.store_copies(tx, copies)
        self.note_unreadable(tx, faults)
        return outcome

    def note_unreadable(self, tx: Tx, causes: Mapping[str, str]) -> None:
        """A line that tells of a write stays."""
        told = {line.key for line in journal.lines(tx, self.job_id, keys=causes)} if causes else ()
        outcome, own = journal.Outcome.UNREADABLE, self.connection.id
        lines = [
            Line(self.job_id, key, own, None, outcome, storable(cause))
            for key, cause in causes.items()
            if key not in told
        ]
        journal.store(tx, lines)

    def forget(self, tx: Tx, keys: Collection[str]) -> IntakeResult:
        """The catalogue no longer has these records."""
        lock_catalog(tx)
        gone = connections.copies(tx, self.connection.id, keys).values()
        connections.remove_copies(tx, self.connection.id, keys)
        paper_ids = {copy.paper_id for copy in gone if copy.paper_id}
        paper_ids -= {paper_id for paper_id, *_ in self._holders(tx, paper_ids)}
        meant = {
            (record.namespace, record.id): copy.paper_id
            for copy in gone
            if copy.paper_id in paper_ids
            and (record := self.connector.record(Entry(copy.key, copy.content), {}).record)
        }
        # Two of Koha's records may have one 001, which then names only the first one's paper.
        named = papers.by_identities(tx, meant)
        deletions = [Deletion(key) for key, paper in named.items() if paper.id == meant.get(key)]
        return self.intake.store(tx, deletions, "record")

    def _keep_apart(self, tx: Tx, records: Mapping[str, Record]) -> dict[str, str]:
        """Give each record a paper of its own, or name the cause why it can have none.

        Otherwise a tag in one record would seem to have been deleted from the other.
        """
        paper_ids, faults, taken = self._papers(tx, records), {}, set()
        for paper_id, name, key in self._holders(tx, paper_ids.values()):
            if paper_ids.get(key) != paper_id:
                taken.add(paper_id)
            elif name != self.connection.name:
                faults[key] = (
                    f'the connection "{name}" has this record too. A copy of a catalogue needs '
                    "a library of its own"
                )
        ingests.remember_lines(tx, self.step_id, dict.fromkeys(taken, 0))
        return faults

    def _holders(self, tx: Tx, paper_ids: Collection[int]) -> Sequence[tuple[int, str, str]]:
        return connections.holders(tx, self.connection.kind, paper_ids)

    def _papers(self, tx: Tx, records: Mapping[str, Record]) -> dict[str, int]:
        found = write_back.papers_of(tx, list(records.values())) if records else []
        return {key: paper.id for key, paper in zip(records, found, strict=True) if paper}
