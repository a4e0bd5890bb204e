"""The pages on papers: a search, the story of one paper's tags, and trying a text."""

from typing import Annotated

from fastapi import APIRouter, Depends, Response
from pydantic import BaseModel

from kbq.errors import BadInputError, NotFoundError
from kbq.http.options import MAX_TEXT_CHARACTERS
from kbq.http.pages.rendering import Field, Page, ReadersPage
from kbq.results.papers import STATUSES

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
    listing = page.service.papers.listing(
        scheme=page.scheme_name,
        search=filters.search or None,
        category=filters.category or None,
        narrower=filters.narrower and bool(filters.category),
        status=filters.status or None,
        collection=filters.collection or None,
        after=after or None,
        limit=_PAGE + 1,
    )
    try:
        found, error = list(listing), ""
    except (BadInputError, NotFoundError) as refusal:
        found, error = [], str(refusal)
    return page.render(
        "papers.html",
        400 if error else 200,
        papers=found[:_PAGE],
        more=len(found) > _PAGE,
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
    return page.render("paper.html", paper=paper, names=names)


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
