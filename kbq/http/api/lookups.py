"""Papers, categories, suggestions and the status."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from kbq.http.access import Kbq
from kbq.http.api.paging import PAGE, PageSize, page
from kbq.http.shapes import Fraction, Name, Number, Strict, Text, one_of, page_of, reply, shape_of
from kbq.results.administration import Status
from kbq.results.categories import CategoryDetails, CategoryHit, CategorySummary, SchemeOverview
from kbq.results.papers import STATUSES, PaperDetails, PaperSummary, Suggestions

router = APIRouter(prefix="/api", tags=["Look up"])

PaperStatus = Annotated[str, one_of(STATUSES)]


class Question(Strict):
    text: Text
    scheme: Name | None = None
    limit: Number | None = None
    threshold: Fraction = 0
    language: Name | None = None
    explain: bool = False


@router.get("/papers", response_model=page_of(PaperSummary))
def list_papers(
    service: Kbq,
    scheme: Name | None = None,
    collection: Name | None = None,
    category: Name | None = None,
    narrower: bool = False,
    status: PaperStatus | None = None,
    search: Name | None = None,
    after: Name | None = None,
    limit: PageSize = PAGE,
) -> Response:
    """In order of arrival, with their labels and tags."""
    found = service.papers.listing(
        scheme=scheme,
        collection=collection,
        category=category,
        narrower=narrower,
        status=status,
        search=search,
        after=after,
        limit=limit + 1,
    )
    return page(found, limit, lambda paper: paper.id)


@router.get("/papers/{paper:path}", response_model=shape_of(PaperDetails))
def show_paper(service: Kbq, paper: Name, scheme: Name | None = None) -> Response:
    """By its id or DOI, with its tags, their evidence and who decided them."""
    return reply(service.papers.show(paper, scheme=scheme))


@router.get("/schemes", response_model=shape_of(list[SchemeOverview]))
def list_schemes(service: Kbq) -> Response:
    return reply(service.suggestions.schemes())


@router.get("/categories", response_model=page_of(CategorySummary))
def list_categories(
    service: Kbq,
    scheme: Name | None = None,
    retired: bool = False,
    after: Name | None = None,
    limit: PageSize = PAGE,
) -> Response:
    found = service.categories.listing(scheme=scheme, retired=retired, after=after, limit=limit + 1)
    return page(found, limit, lambda category: category.id)


@router.get("/categories/{category:path}", response_model=shape_of(CategoryDetails))
def show_category(service: Kbq, category: Name, scheme: Name | None = None) -> Response:
    """By its id, URI or name."""
    return reply(service.categories.show(category, scheme=scheme))


@router.get("/category-search", response_model=shape_of(list[CategoryHit]))
def search_categories(
    service: Kbq,
    text: Name,
    scheme: Name | None = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 10,
) -> Response:
    """Completes a label, a synonym or a class number, in any language. Best first."""
    return reply(service.categories.search(text, scheme, limit))


@router.post("/suggestions", response_model=shape_of(Suggestions))
def suggest_categories(service: Kbq, question: Question) -> Response:
    """Nothing is stored."""
    return reply(service.tags.suggest(**question.given()))


@router.get("/status", response_model=shape_of(Status))
def show_status(service: Kbq) -> Response:
    return reply(service.operations.check())
