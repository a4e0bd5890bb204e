"""Records when a paper's tags change. Whatever can change a verdict calls this afterwards."""

from collections.abc import Mapping

import orjson

from kbq.catalog.schemes.scheme import Scheme
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import decisions, papers, predictions, stamps, tag_states
from kbq.db.bulk import from_lines, to_lines
from kbq.db.engine import Tx, now
from kbq.db.tag_states import TagState
from kbq.records import RELEASED, Verdict, match_key


def record_changes(tx: Tx, scheme_id: int, verdicts: Mapping[int, Verdict]) -> None:
    before, stamp = tag_states.of_papers(tx, scheme_id, verdicts), 0
    changed = []
    for paper_id, verdict in verdicts.items():
        old, tags = before.get(paper_id), to_lines(verdict.tags)
        if old is None or (old.status, old.tags) != (verdict.status, tags):
            stamp = stamp or stamps.issue(tx, now(tx))
            withdrawn = _withdrawn(old, verdict, stamp) if old else ""
            changed.append(TagState(scheme_id, paper_id, stamp, verdict.status, tags, withdrawn))
    tag_states.store(tx, changed)


def record_all_changes(tx: Tx, scheme: Scheme) -> None:
    """A paper that the active model has yet to classify keeps the state that it had."""
    judge = Judge.of(tx, scheme)
    judged = decisions.decided(scheme.id)
    if judge.model:
        judged |= predictions.scored(judge.model.id)
    for page in papers.pages(tx, judged):
        record_changes(tx, scheme.id, judge.verdicts(tx, page))


def withdrawals(state: TagState) -> dict[str, int]:
    """When each tag was taken back."""
    return dict(orjson.loads(state.withdrawn or "{}"))


def _withdrawn(old: TagState, new: Verdict, stamp: int) -> str:
    were = from_lines(old.tags) if old.status in RELEASED and not new.settled else []
    are = list(map(match_key, new.tags)) if new.status in RELEASED else []
    taken = withdrawals(old) | dict.fromkeys(were, stamp)
    still = {tag: when for tag, when in taken.items() if match_key(tag) not in are}
    return orjson.dumps(still).decode() if still else ""
