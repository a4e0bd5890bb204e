"""Review: one paper at a time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Form, Query, Request, Response
from pydantic import BaseModel, Field

from kbq.errors import BadInputError, ConflictError, NotFoundError
from kbq.http.pages.rendering import Page, ReviewersPage, redirect
from kbq.results.review import Turn

_HITS = 12
_MOST_TAGS = 200


async def _note_the_way_back(request: Request) -> None:
    """If the session has ended, signing in leads back to the paper with its ticks."""
    if request.method == "POST":
        fields = (await request.form()).multi_items()
        kept = [field for field in fields if field[0] in ("paper", "ref", "tag", "primary")]
        request.state.resume = f"/review?{urlencode([*request.query_params.multi_items(), *kept])}"


router = APIRouter(prefix="/review", dependencies=[Depends(_note_the_way_back)])


class Queue(BaseModel):
    """Which papers a reviewer is working through. It stays in the address."""

    collection: str = ""
    audit: bool = False
    skipped: bool = False
    doubts: bool = False


async def _queue(  # async, which spares it a thread
    collection: str = "", audit: bool = False, skipped: bool = False, doubts: bool = False
) -> Queue:
    return Queue(collection=collection, audit=audit, skipped=skipped, doubts=doubts)


class SentForm(BaseModel):
    by_script: bool = False

    def saved(self, onward: str) -> Response:
        """The script cannot see where a redirect leads, and so whether it is kbq's."""
        return Response(status_code=204) if self.by_script else redirect(onward)


class DecisionForm(SentForm):
    """The form as the reviewer has filled it in."""

    paper: str
    ref: str = Field(min_length=1)
    tag: list[str] = Field([], max_length=_MOST_TAGS)
    primary: str = ""
    none: bool = False
    search: str = ""

    def in_order(self) -> list[str]:
        return sorted(self.tag, key=lambda tag: tag != self.primary)


class UndoForm(SentForm):
    paper: str
    decision: int


InQueue = Annotated[Queue, Depends(_queue)]
Filled = Annotated[DecisionForm, Form()]


@router.get("")
def next_paper(
    page: ReviewersPage,
    queue: InQueue,
    tag: Annotated[list[str], Query(default_factory=list, max_length=_MOST_TAGS)],
    paper: str = "",
    ref: str = "",
    primary: str = "",
) -> Response:
    """With `ref`, the address has the form as it was filled in before signing in again."""
    if page.scheme is None:
        return page.render("no_scheme.html", tab="review")
    if paper and ref:
        form = DecisionForm(paper=paper, ref=ref, tag=tag, primary=primary)
        return _show(page, queue, _again(page, queue, form))
    return _show(page, queue, _turn(page, queue, paper))


@router.post("/decide")
def decide(page: ReviewersPage, queue: InQueue, form: Filled) -> Response:
    tags = [] if form.none else form.in_order()
    needs_primary = page.scheme and page.scheme.tagging == "primary" and len(tags) > 1
    try:
        if not (tags or form.none):
            raise BadInputError("Tick at least one subject, or choose “None applies”.")
        if needs_primary and form.primary not in tags:
            raise BadInputError("Choose which of the ticked subjects is the primary one.")
        page.service.review.decide(
            form.paper, tags, scheme=page.scheme_name, reviewer=page.user.name, ref=form.ref
        )
    except ConflictError as error:
        # With a new ref: the reviewer now sees what has changed, and may confirm again.
        turn = _as_filled(page, _turn(page, queue, form.paper), form)
        return _show(page, queue, turn, 409, error=str(error), changed=True)
    except BadInputError as error:
        return _show(page, queue, _again(page, queue, form), 400, error=str(error))
    return form.saved(page.link("/review", **queue.model_dump()))


@router.post("/skip")
def skip(page: ReviewersPage, queue: InQueue, form: Filled) -> Response:
    page.service.review.skip(form.paper, page.user.name, scheme=page.scheme_name)
    return form.saved(page.link("/review", **queue.model_dump()))


@router.post("/undo")
def undo(page: ReviewersPage, queue: InQueue, form: Annotated[UndoForm, Form()]) -> Response:
    try:
        page.service.review.undo(
            form.paper,
            scheme=page.scheme_name,
            reviewer=page.user.name,
            decision=form.decision,
            keep=True,
        )
    except ConflictError as error:
        return _show(page, queue, _turn(page, queue, ""), 409, refused=str(error))
    return form.saved(page.link("/review", **queue.model_dump(), paper=form.paper))


@router.post("/find")
def find(page: ReviewersPage, queue: InQueue, form: Filled) -> Response:
    """Without the script, what a search finds joins the list."""
    hits = page.service.categories.search(form.search, page.scheme_name, _HITS)
    turn = _again(page, queue, form, [hit.id for hit in hits])
    return _show(page, queue, turn, searched=form.search, hits=len(hits))


@router.get("/concepts")
def concepts(page: ReviewersPage, search: str = "") -> Response:
    hits = page.service.categories.search(search, page.scheme_name, _HITS)
    return page.render("concepts.html", hits=hits)


def _turn(page: Page, queue: Queue, paper: str) -> Turn:
    return page.service.review.turn(
        page.user.name,
        scheme=page.scheme_name,
        collection=queue.collection or None,
        paper=paper or None,
        audit=queue.audit,
        skipped=queue.skipped,
        doubts=queue.doubts,
    )


def _again(page: Page, queue: Queue, form: DecisionForm, found: Sequence[str] = ()) -> Turn:
    """Show the paper again with the reviewer's old ref, so that a change since is still caught."""
    turn = _as_filled(page, _turn(page, queue, form.paper), form, found)
    return replace(turn, reserved=turn.reserved and replace(turn.reserved, ref=form.ref))


def _as_filled(page: Page, turn: Turn, form: DecisionForm, found: Sequence[str] = ()) -> Turn:
    if (reserved := turn.reserved) is None:
        raise NotFoundError(f'There is no paper "{form.paper}".')
    listed = {candidate.id for candidate in reserved.candidates}
    further = [tag for tag in dict.fromkeys([*form.tag, *found]) if tag not in listed]
    described = page.service.review.candidates(further, scheme=page.scheme_name)
    added = [replace(candidate, id=tag) for tag, candidate in zip(further, described, strict=True)]
    filled = replace(reserved, accepted=form.in_order(), candidates=[*reserved.candidates, *added])
    return replace(turn, reserved=filled)


def _show(page: Page, queue: Queue, turn: Turn, status: int = 200, **notes: object) -> Response:
    paper = turn.reserved.paper if turn.reserved else None
    decided = {tag for past in (paper.story if paper else ()) for tag in past.categories}
    return page.render(
        "review.html" if paper else "review_empty.html",
        status,
        turn=turn,
        queue=queue.model_dump(),
        collections=page.service.papers.collection_names(),
        standing=paper and paper.standing,
        names=page.names(decided),
        **notes,
    )
