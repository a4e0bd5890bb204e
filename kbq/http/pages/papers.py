"""The pages on papers: a search, the story of one paper's tags, and trying a text."""

from datetime import datetime
from operator import itemgetter
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response
from pydantic import BaseModel

from kbq.errors import BadInputError, NotFoundError
from kbq.http.options import MAX_TEXT_CHARACTERS
from kbq.http.pages.rendering import Field, Page, ReadersPage
from kbq.results.papers import STATUSES, PaperDetails

router = APIRouter()

_PAGE = 25
_SUGGESTIONS = 10


class Filters(BaseModel, str_strip_whitespace=True):
    search: str = ""
    category: str = ""
    narrower: bool = False
    status: str = ""
    collection: str = ""


@router.get("/papers")
def search(page: ReadersPage, filters: Annotated[Filters, Depends()], after: str = "") -> Response:
    query: dict[str, Any] = {name: value for name, value in filters.model_dump().items() if value}
    query |= {"scheme": page.scheme_name, "narrower": filters.narrower and bool(filters.category)}
    try:
        found = list(page.service.papers.listing(**query, after=after or None, limit=_PAGE + 1))
        is_whole = not after and len(found) <= _PAGE
        total, error = len(found) if is_whole else page.service.papers.count(**query), ""
    except (BadInputError, NotFoundError) as refusal:
        found, total, error = [], 0, str(refusal)
    return page.render(
        "papers.html",
        400 if error else 200,
        papers=found[:_PAGE],
        more=len(found) > _PAGE,
        total=total,
        after=after,
        names=page.names({tag for paper in found for tag in (*paper.tags, *paper.labels)}),
        filters=filters.model_dump(),
        statuses=STATUSES,
        collections=page.service.papers.collection_names(),
        error=error,
    )


@router.get("/paper")
def story(page: ReadersPage, id: str) -> Response:
    """The id is in the query, since a path cannot hold every id."""
    paper = page.service.papers.show(id, scheme=page.scheme_name)
    decided = (
        tag for decision in paper.story for tag in (*decision.categories, *decision.suggested)
    )
    names = page.names({*paper.tags, *paper.labels, *paper.withdrawn, *decided})
    return page.render("paper.html", paper=paper, names=names, events=_events(page, paper))


def _events(page: Page, paper: PaperDetails) -> list[tuple[datetime, str, object]]:
    """Lists what has happened to a paper in the order of time: when, what, and its particulars."""
    jobs = {
        "added": paper.added_by_job,
        "revised": paper.revised_by_job,
        "classified": paper.classified_by_job,
    }
    events: list[tuple[datetime, str, object]] = []
    for what, number in jobs.items():
        if number:
            job = page.service.jobs.show(number)
            ended = job.finished_at if what == "classified" else None
            events.append((ended or job.started_at or job.created_at, what, number))
    events += [(past.decided_at, past.kind, past) for past in paper.story]
    events += [(moment, "withdrawn", tag) for tag, moment in paper.withdrawn.items()]
    return sorted(events, key=itemgetter(0))


@router.get("/try")
def try_text(page: ReadersPage) -> Response:
    """Offer to show what the active model would say of a text. Nothing is stored."""
    return _show_trial(page, "", "")


@router.post("/try")
def suggest(page: ReadersPage, title: Field = "", text: Field = "") -> Response:
    if len(title) + len(text) > MAX_TEXT_CHARACTERS:
        error = f"A text may have at most {MAX_TEXT_CHARACTERS:,} characters. Try its abstract."
        return _show_trial(page, "", "", 400, error=error)
    if not (title + text).strip():
        return _show_trial(page, "", "", 400, error="Type or paste a title or a text first.")
    [found] = page.service.suggestions.for_papers(
        [{"title": title, "abstract": text}],
        scheme=page.scheme_name,
        limit=_SUGGESTIONS,
        explain=True,
    )
    return _show_trial(page, title, text, found=found)


def _show_trial(page: Page, title: str, text: str, status: int = 200, **answer: object) -> Response:
    if page.scheme is None:
        return page.render("no_scheme.html", tab="try")
    return page.render("try.html", status, title=title, text=text, **answer)
