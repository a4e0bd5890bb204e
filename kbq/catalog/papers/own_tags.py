"""Keeps kbq's own tags from coming back as labels, by way of the repository that took them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from kbq.catalog.papers.subjects import texts
from kbq.catalog.schemes.scheme import Scheme
from kbq.catalog.tagging import tag_history
from kbq.db import tag_states
from kbq.db.bulk import from_lines
from kbq.db.engine import Tx
from kbq.db.papers import Paper
from kbq.records import AT_FIRST, Record

# Unlike MARC, their records do not say who assigned a subject.
REPOSITORIES = ("oai", "dspace")


class OwnTags:
    def __init__(self, tx: Tx, schemes: Sequence[Scheme], paper_ids: Sequence[int]) -> None:
        self._states = [(one, tag_states.of_papers(tx, one.id, paper_ids)) for one in schemes]

    def removed_from(self, record: Record, paper: Paper) -> Record:
        """Without the subjects that are new to the paper and that kbq has given it."""
        known = {*texts(from_lines(paper.subjects)), *from_lines(paper.keywords)}

        def kept(subjects: Iterable[str]) -> tuple[str, ...]:
            return tuple(one for one in subjects if one in known or not self._gave(paper, one))

        keywords = record.keywords and kept(record.keywords)
        origin = record.origin
        if origin and AT_FIRST in origin:  # of a harvested paper, whose tags may be there already
            origin = origin | {AT_FIRST: "||".join(kept(origin[AT_FIRST].split("||")))}
        return replace(record, subjects=kept(record.subjects), keywords=keywords, origin=origin)

    def _gave(self, paper: Paper, subject: str) -> bool:
        for scheme, states in self._states:
            if (state := states.get(paper.id)) and (row := scheme.match(subject)):
                automatic = from_lines(state.tags) if state.status == "automatic" else []
                if scheme.by_row[row].id in (*automatic, *tag_history.withdrawals(state)):
                    return True
        return False
