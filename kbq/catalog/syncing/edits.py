"""Works out what to write into records: their tags, or the undoing of an earlier sync."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from kbq.catalog.schemes.scheme import every_scheme
from kbq.catalog.schemes.subject_matching import SubjectMatcher
from kbq.catalog.tagging import export, write_back
from kbq.catalog.tagging.withdrawals import Withdrawals
from kbq.catalog.tagging.write_back import Revision
from kbq.connectors import parts
from kbq.connectors.contract import Connector, Entry
from kbq.db import connections, journal, written_tags
from kbq.db.connections import Copy
from kbq.db.engine import Tx
from kbq.db.journal import Change, Line, Outcome, TagChange
from kbq.db.written_tags import Fate


class Edit(NamedTuple):
    """What is to become of one record."""

    copy: Copy
    content: bytes | None = None  # None if it stays as it is
    change: Change = Change()
    fault: str = ""  # why it has to

    def line(self, job_id: int, outcome: Outcome) -> Line:
        copy = self.copy
        return Line(
            job_id, copy.key, copy.connection_id, copy.paper_id, outcome, self.fault, self.change
        )


class Editor(Protocol):
    def candidates(self, tx: Tx, connection_id: int) -> list[str]:
        """List the keys of all records that may need an edit."""

    def edits(self, tx: Tx, copies: Sequence[Copy]) -> Iterator[Edit]:
        """Yield one for each record."""

    def objections(self, tx: Tx) -> list[str]:
        """Say why the candidates' edits should not be made unless a person wants it so."""


class Tagging:
    """Gives records their tags in every scheme."""

    def __init__(self, connector: Connector) -> None:
        self._connector = connector
        self._withdrawals: list[Withdrawals] = []

    def candidates(self, tx: Tx, connection_id: int) -> list[str]:
        exports = export.of_all_schemes(tx)
        keys = connections.unsettled(tx, connection_id) if exports else []
        wanted = set(keys)
        every = connections.papers_by_key(tx, connection_id) if keys else ()
        others = [paper_id for key, paper_id in every if key not in wanted]
        self._withdrawals = [
            Withdrawals(tags.judge.scheme, uncovered=[*others]) for tags in exports
        ]
        return keys

    def edits(self, tx: Tx, copies: Sequence[Copy]) -> Iterator[Edit]:
        exports = export.of_all_schemes(tx)
        schemes = {tags.judge.scheme.name: write_back.in_marc(tx, tags.judge) for tags in exports}
        records = (self._connector.record(_entry(copy), schemes) for copy in copies)
        for copy, revision in zip(copies, write_back.revisions(tx, records, exports), strict=True):
            if not isinstance(revision, Revision) or revision.paper_id != copy.paper_id:
                yield Edit(copy)
            elif revision.fault:
                yield Edit(copy, fault=revision.fault)
            else:
                for withdrawals in self._withdrawals:
                    withdrawals.count(tx, revision)
                content = revision.content if revision.is_changed else None
                yield _edit(self._connector, copy, content, list(_tag_changes(revision)))

    def objections(self, tx: Tx) -> list[str]:
        return list(filter(None, (scheme.objection(tx) for scheme in self._withdrawals)))


@dataclass
class Reverting:
    """Takes back what one job has written."""

    connector: Connector
    job_id: int

    def candidates(self, tx: Tx, connection_id: int) -> list[str]:
        return journal.keys(tx, self.job_id, Outcome.WRITTEN)

    def edits(self, tx: Tx, copies: Sequence[Copy]) -> Iterator[Edit]:
        keys = [copy.key for copy in copies]
        lines = {line.key: line for line in journal.lines(tx, self.job_id, keys=keys)}
        matchers = {scheme.name: SubjectMatcher(scheme) for scheme in every_scheme(tx)}
        for copy in copies:
            yield self._edit(tx, copy, lines[copy.key], matchers)

    def objections(self, tx: Tx) -> list[str]:
        return []

    def _edit(self, tx: Tx, copy: Copy, line: Line, matchers: dict[str, SubjectMatcher]) -> Edit:
        connector = self.connector
        tags = [(tag, matchers[tag.scheme]) for tag in line.change.tags if tag.scheme in matchers]
        fates = {
            (name, written.catalogue, written.category): written.fate
            for name, matcher in matchers.items()
            for its_tags in written_tags.of_papers(
                tx, matcher.scheme.id, [line.paper_id or 0]
            ).values()
            for written in its_tags
        }
        # A person has put these back after they had gone.
        spared = [
            matcher.scheme.category(tag.category).name
            for tag, matcher in tags
            if fates.get((tag.scheme, tag.catalogue, tag.category)) == Fate.RESTORED
        ]
        before, sent, now = map(connector.parts, (line.old_content, line.new_content, copy.content))
        content = connector.assembled(copy.content, parts.reverted(before, sent, now, spared))
        old, new = (
            record.subjects or () if record else ()
            for record in (
                connector.record(Entry(copy.key, version), {}).record
                for version in (copy.content, content)
            )
        )

        def is_undone(tag: TagChange, matcher: SubjectMatcher) -> bool:
            category = matcher.scheme.category(tag.category)
            was, will_be = (
                sum(matcher.spells(category, subject) for subject in subjects)
                for subjects in (old, new)
            )
            return will_be < was if tag.is_added else will_be > was

        undone = [
            replace(tag, is_added=not tag.is_added)
            for tag, matcher in tags
            if is_undone(tag, matcher)
        ]
        return _edit(connector, copy, content, undone)


def _entry(copy: Copy) -> Entry:
    return Entry(copy.key, copy.content)


def _edit(connector: Connector, copy: Copy, content: bytes | None, tags: list[TagChange]) -> Edit:
    if content is None:
        return Edit(copy)
    old, new = connector.parts(copy.content), connector.parts(content)
    added, removed = parts.without(new, old), parts.without(old, new)
    if not (added or removed):
        return Edit(copy)
    before, gained, lost = map(parts.headings, (old, added, removed))
    return Edit(copy, content, Change(before, gained, lost, tags))


def _tag_changes(revision: Revision) -> Iterator[TagChange]:
    record = revision.original.record
    for scheme, change in revision.changes.items():
        catalogue, field = (record and record.catalogue) or "", revision.fields[scheme]
        for category in sorted(change.added | change.removed):
            yield TagChange(scheme, catalogue, category, field, category in change.added)
