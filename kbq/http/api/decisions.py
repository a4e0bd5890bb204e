"""People's decisions, which are the same as a review sheet's."""

from fastapi import APIRouter, Response
from pydantic import Field

from kbq.http.access import Kbq, Reviewer
from kbq.http.api.paging import PAGE, PageSize, page
from kbq.http.shapes import Name, Number, Strict, page_of, reply, shape_of
from kbq.results.papers import LoggedDecision
from kbq.results.review import Decided

router = APIRouter(prefix="/api/decisions", tags=["Decisions"])


class Decision(Strict):
    paper: Name
    categories: list[Name] = Field(
        max_length=200,
        description="Ids or names, any primary first. An empty list says that none applies.",
    )
    scheme: Name | None = None
    overrule: bool = Field(False, description="Replace an earlier, different decision.")


@router.get("", response_model=page_of(LoggedDecision))
def list_decisions(
    service: Kbq, scheme: Name | None = None, after: Number | None = None, limit: PageSize = PAGE
) -> Response:
    """Oldest first. A paper's last one of the `kind` decision that is not `undone` counts.

    An undo names the categories that it takes back. A conflict was refused, and changed nothing.
    """
    found = service.papers.decisions(scheme=scheme, after=after, limit=limit + 1)
    return page(found, limit, lambda one: one.decision)


@router.post("", response_model=shape_of(Decided))
def decide(service: Kbq, user: Reviewer, decision: Decision) -> Response:
    """In the name of the token's user. Sending it again changes nothing."""
    decided = service.review.decide(
        decision.paper,
        decision.categories,
        scheme=decision.scheme,
        reviewer=user.name,
        overrule=decision.overrule,
    )
    return reply(decided)
