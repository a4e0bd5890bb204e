"""Shows what a precision target would make automatic, without setting it."""

from kbq.catalog.models import registry, targets
from kbq.catalog.papers.search import with_status
from kbq.catalog.schemes.scheme import Scheme, choose_scheme
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import papers, schemes
from kbq.db.engine import Database
from kbq.records import Verdict
from kbq.results.models import AutomaticPaper, TargetTrial

_TRIED = 2000  # of the newest papers
_SHOWN = 5


def trial(db: Database, scheme_name: str | None, precision: float) -> TargetTrial:
    with db.write() as tx:  # the very proof that setting it would make, which is then taken back
        model, scheme = registry.choose(tx, scheme_name, None), choose_scheme(tx, scheme_name)
        changed = Scheme.read(tx, schemes.change(tx, scheme.id, precision=precision))
        tried = targets.set_threshold(tx, changed, model)
        tx.rollback()
    with db.read() as tx:
        scheme = choose_scheme(tx, scheme_name)
        judge = Judge.of(tx, scheme, model)
        undecided = with_status(judge, "automatic") | with_status(judge, "review")
        undecided |= with_status(judge, "abstained")
        sample = papers.newest(tx, _TRIED, papers.in_collection(None), undecided)
        before = judge.verdicts(tx, sample).values()
        after = Judge.of(tx, scheme, tried).verdicts(tx, sample)
        automatic = [paper for paper in sample if after[paper.id].status == "automatic"]
        least_sure = sorted(automatic, key=lambda paper: _lowest_score(after[paper.id]))[:_SHOWN]
        return TargetTrial(
            target=tried.target,
            papers=len(sample),
            automatic=len(automatic),
            automatic_now=sum(verdict.status == "automatic" for verdict in before),
            least_sure=[
                AutomaticPaper(
                    id=paper.external_id,
                    title=paper.title,
                    names=list(scheme.names(after[paper.id].tags).values()),
                )
                for paper in least_sure
            ],
        )


def _lowest_score(verdict: Verdict) -> float:
    scores = (ranked.confidence for ranked in verdict.ranking if ranked.category in verdict.tags)
    return min(scores, default=0)
