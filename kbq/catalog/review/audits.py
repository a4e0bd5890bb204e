"""How many of the tags of randomly drawn automatic papers their reviewers kept."""

from collections import defaultdict
from collections.abc import Sequence

from kbq.catalog.schemes.scheme import Scheme
from kbq.catalog.tagging import verdicts
from kbq.db import decisions, models, papers
from kbq.db.engine import Tx
from kbq.learning.policy import intervals
from kbq.results.measures import UNKNOWN_LANGUAGE
from kbq.results.review import Audit, Audited


def audit_of(tx: Tx, scheme: Scheme) -> Audit | None:
    """Each paper is judged on the tags that its model's promise covered."""
    history = decisions.history(tx, scheme.id)
    latest = {decision.paper_id: decision.categories for decision in history}
    audited = {
        decision.paper_id: decision for decision in history if decision.audit and decision.suggested
    }
    if not audited:
        return None
    model_ids = {decision.model_id for decision in audited.values()}
    covers_all = {model_id: _covers_all_tags(tx, scheme, model_id) for model_id in model_ids}
    firsts, by_language = list[list[bool]](), defaultdict[str, list[list[bool]]](list)
    for paper in papers.by_ids(tx, list(audited)):
        decision, chosen = audited[paper.id], latest[paper.id]
        is_bare = not any(scheme.split(tag)[1] for tag in decision.suggested)
        is_alone = is_bare if scheme.subdivisions else len(decision.suggested) == 1
        may_be_broader = scheme.broader and is_alone
        firsts.append(_kept(scheme, decision.suggested[:1], chosen[:1], may_be_broader))
        by_language[paper.language or UNKNOWN_LANGUAGE].append(
            _kept(scheme, decision.suggested, chosen, may_be_broader)
            if covers_all[decision.model_id]
            else firsts[-1]
        )
    largest_first = sorted(by_language.items(), key=lambda item: (-len(item[1]), item[0]))
    return Audit(
        **vars(_share([tags for outcomes in by_language.values() for tags in outcomes])),
        all_tags=any(covers_all.values()),
        primary=_share(firsts) if scheme.policy.has_primary else None,
        by_language={language: _share(outcomes) for language, outcomes in largest_first},
    )


def _covers_all_tags(tx: Tx, scheme: Scheme, model_id: int | None) -> bool:
    if not scheme.policy.has_primary:
        return True
    model = models.get(tx, model_id or 0)
    return bool(model and model.target and model.target.further_threshold is not None)


def _kept(
    scheme: Scheme, tags: Sequence[str], chosen: Sequence[str], may_be_broader: bool
) -> list[bool]:
    """A broader class or a main heading is right if the reviewer has only narrowed it."""

    def present(category_ids: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(scheme.successor_of(tag) or tag for tag in category_ids))

    right = {
        *present(chosen),
        *verdicts.right_if_broader(scheme, present(chosen) if may_be_broader else ()),
    }
    return [tag in right for tag in present(tags)]


def _share(outcomes: Sequence[Sequence[bool]]) -> Audited:
    tags = sum(map(len, outcomes))
    return Audited(
        papers=len(outcomes),
        tags=tags,
        precision=sum(map(sum, outcomes)) / tags,
        interval=intervals.of_tags(outcomes),
    )
