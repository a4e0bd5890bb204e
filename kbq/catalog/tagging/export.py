"""A model's tags for a collection, streamed."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from kbq.catalog.models import registry
from kbq.catalog.papers import collections
from kbq.catalog.papers.search import judged
from kbq.catalog.schemes.scheme import scheme_by_id
from kbq.catalog.tagging import tag_history
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import papers, tag_states
from kbq.db.bulk import from_lines
from kbq.db.engine import Tx, now
from kbq.db.models import ModelRow
from kbq.db.papers import Condition
from kbq.errors import BadInputError, ConflictError
from kbq.records import Tagged


@dataclass(frozen=True)
class Export:
    model: int
    unclassified: int
    tagged: Iterator[Tagged]


def prepare(
    tx: Tx,
    scheme_name: str | None,
    model_id: int | None,
    collection: str | None,
    since: datetime | None = None,
) -> Export:
    """Fails here, before the caller has overwritten any file."""
    model = registry.choose(tx, scheme_name, model_id)
    judge = Judge.of(tx, scheme_by_id(tx, model.scheme_id), model)
    members = collections.require_papers(tx, collection)
    wanted = members & judged(judge)
    if not papers.any_match(tx, wanted):
        raise ConflictError(
            f"Model {model.id} has classified no paper in {collections.phrase(collection)}. "
            "Run `kbq classify`."
        )
    unclassified = papers.count(tx, members, ~judged(judge))
    if since and model.state != "active":
        raise BadInputError(
            "Changes are recorded for the active model. Leave out `model=` or `since=`."
        )
    if since:
        changed = tag_states.recorded(model.scheme_id, tag_states.changed_since(since))
        wanted = changed & (wanted | collections.deleted_from(tx, collection))
    return Export(model.id, unclassified, _tagged(tx, judge, model, wanted, since))


def _tagged(
    tx: Tx, judge: Judge, model: ModelRow, wanted: Condition, since: datetime | None
) -> Iterator[Tagged]:
    start, moment = tag_states.to_stamp(since) if since else 0, now(tx)
    for page in papers.pages(tx, wanted):
        verdicts = judge.verdicts(tx, page)
        judge.scheme.fetch({tag for verdict in verdicts.values() for tag in verdict.tags})
        states = tag_states.of_papers(
            tx, model.scheme_id, verdicts if model.state == "active" else ()
        )
        for paper in (paper for paper in page if paper.id in verdicts):
            state = states.get(paper.id)
            taken_back = tag_history.withdrawals(state) if state else {}
            yield Tagged(
                id=paper.external_id,
                title=paper.title,
                verdict=verdicts[paper.id],
                categories=list(map(judge.scheme.category, verdicts[paper.id].tags)),
                withdrawn=[judge.scheme.category(t) for t, at in taken_back.items() if at >= start],
                changed_at=tag_states.from_stamp(state.changed_at) if state else moment,
                model=model.id,
                subjects=from_lines(paper.subjects) + from_lines(paper.keywords),
                origin=papers.origin_of(paper),
            )
