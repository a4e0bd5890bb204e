"""`/api`: kbq's own routes. Their keys are those of the commands' `--json`.

No route takes a path or an address to read from.
"""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Depends, Query, Response
from pydantic import Field

from kbq.http.access import Kbq, Reviewer, admin, reader
from kbq.http.shapes import (
    PAGE,
    Fraction,
    Name,
    Number,
    PageSize,
    Strict,
    Text,
    one_of,
    page,
    page_of,
    reply,
    shape_of,
)
from kbq.records import MODEL_FIELDS, SOURCES
from kbq.results.administration import Status
from kbq.results.categories import CategoryDetails, CategoryHit, CategorySummary, SchemeOverview
from kbq.results.jobs import JobDetails, JobSummary, RejectedRecord, State
from kbq.results.papers import STATUSES, LoggedDecision, PaperDetails, PaperSummary, Suggestions
from kbq.results.review import Decided, DoubtedPaper, RejectedHeading
from kbq.service import Service
from kbq.service.ingest import reading
from kbq.service.training import METHODS

# Each part has its whole prefix, since the log and the metrics see no outer one.
_lookups = APIRouter(prefix="/api", tags=["Look up"])
_decisions = APIRouter(prefix="/api/decisions", tags=["Decisions"])
_jobs = APIRouter(prefix="/api/jobs", tags=["Jobs"])

_JOB = shape_of(JobDetails)
_ADMINS = [Depends(admin)]

PaperStatus = Annotated[str, one_of(STATUSES)]
Method = Annotated[str, one_of(METHODS)]
KnowledgeBase = Annotated[str, one_of(SOURCES)]
PaperField = Annotated[str, one_of(MODEL_FIELDS)]


class Question(Strict):
    text: Text
    scheme: Name | None = None
    limit: Number | None = None
    threshold: Fraction = 0
    language: Name | None = None
    explain: bool = False


@_lookups.get("/papers", response_model=page_of(PaperSummary))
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
    """List papers in order of arrival, with their labels and tags."""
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


@_lookups.get("/papers/{paper:path}", response_model=shape_of(PaperDetails))
def show_paper(service: Kbq, paper: Name, scheme: Name | None = None) -> Response:
    """Show a paper by its id or DOI, with its tags, their evidence and who decided them."""
    return reply(service.papers.show(paper, scheme=scheme))


@_lookups.get("/doubts", response_model=shape_of(list[DoubtedPaper]))
def list_doubts(
    service: Kbq, scheme: Name | None = None, collection: Name | None = None, limit: PageSize = PAGE
) -> Response:
    """The open doubts of the last job of the kind `doubts`, the likeliest first."""
    return reply(service.doubts.listing(scheme=scheme, collection=collection, limit=limit))


@_lookups.get("/rejected-headings", response_model=shape_of(list[RejectedHeading]))
def list_rejected_headings(
    service: Kbq, scheme: Name | None = None, collection: Name | None = None
) -> Response:
    """The headings that reviewers have rejected, and that still stand in their records."""
    return reply(service.doubts.rejected(scheme=scheme, collection=collection))


@_lookups.get("/schemes", response_model=shape_of(list[SchemeOverview]))
def list_schemes(service: Kbq) -> Response:
    return reply(service.suggestions.schemes())


@_lookups.get("/categories", response_model=page_of(CategorySummary))
def list_categories(
    service: Kbq,
    scheme: Name | None = None,
    retired: bool = False,
    after: Name | None = None,
    limit: PageSize = PAGE,
) -> Response:
    found = service.categories.listing(scheme=scheme, retired=retired, after=after, limit=limit + 1)
    return page(found, limit, lambda category: category.id)


@_lookups.get("/categories/{category:path}", response_model=shape_of(CategoryDetails))
def show_category(service: Kbq, category: Name, scheme: Name | None = None) -> Response:
    """Show a category by its id, URI or name."""
    return reply(service.categories.show(category, scheme=scheme))


@_lookups.get("/category-search", response_model=shape_of(list[CategoryHit]))
def search_categories(
    service: Kbq,
    text: Name,
    scheme: Name | None = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 10,
) -> Response:
    """Completes a label, a synonym or a class number, in any language. Best first."""
    return reply(service.categories.search(text, scheme, limit))


@_lookups.post("/suggestions", response_model=shape_of(Suggestions))
def suggest_categories(service: Kbq, question: Question) -> Response:
    """Suggest categories for a text. Nothing is stored."""
    options = question.given()
    [found] = service.suggestions.for_papers([{"abstract": options.pop("text")}], **options)
    return reply(found)


@_lookups.get("/status", response_model=shape_of(Status))
def show_status(service: Kbq) -> Response:
    return reply(service.operations.check())


class Decision(Strict):
    paper: Name
    categories: list[Name] = Field(
        max_length=200,
        description="Ids or names, any primary first. An empty list says that none applies.",
    )
    scheme: Name | None = None
    overrule: bool = Field(False, description="Replace an earlier, different decision.")


@_decisions.get("", response_model=page_of(LoggedDecision))
def list_decisions(
    service: Kbq, scheme: Name | None = None, after: Number | None = None, limit: PageSize = PAGE
) -> Response:
    """List decisions, oldest first. A paper's last `kind` decision that is not `undone` counts.

    An undo names the categories that it takes back. A conflict was refused, and changed nothing.
    """
    found = service.papers.decisions(scheme=scheme, after=after, limit=limit + 1)
    return page(found, limit, lambda logged: logged.decision)


@_decisions.post("", response_model=shape_of(Decided))
def decide(service: Kbq, user: Reviewer, decision: Decision) -> Response:
    """Record a decision in the name of the token's user. Sending it again changes nothing."""
    decided = service.review.decide(
        decision.paper,
        decision.categories,
        scheme=decision.scheme,
        reviewer=user.name,
        overrule=decision.overrule,
    )
    return reply(decided)


class Paper(Strict):
    id: Name | None = None
    title: Text | None = None
    abstract: Text | None = None
    keywords: list[Text] | None = None
    categories: list[Text] | None = None
    authors: list[Text] | None = None
    source: Text | None = None
    language: Name | None = None
    date: Name | None = None
    doi: Name | None = None


class Ingest(Strict):
    kind: Literal["ingest"]
    papers: list[Paper] = Field(min_length=1)
    collection: Name | None = None

    def submit(self, service: Service) -> JobDetails:
        papers = (paper.given() for paper in self.papers)
        return service.ingest.records(papers, reading(collection=self.collection))


class Embed(Strict):
    kind: Literal["embed"]
    encoder: Name | None = None
    refit: bool = False

    def submit(self, service: Service) -> JobDetails:
        return service.training.embed(**self.given())


class OfPapers(Strict):
    scheme: Name | None = None
    collection: Name | None = None


class Train(OfPapers):
    kind: Literal["train"]
    method: Method | None = None
    encoder: Name | None = None
    kb: list[KnowledgeBase] | None = None
    settings: dict[str, Name] | None = None
    fields: list[PaperField] | None = None
    seed: Number = 0
    precision: float | None = Field(None, gt=0, lt=1)
    recall: float | None = Field(None, ge=0, lt=1)
    promote: bool = False

    def submit(self, service: Service) -> JobDetails:
        return service.training.train(**self.given())


class Classify(OfPapers):
    kind: Literal["classify"]
    model: Number | None = None

    def submit(self, service: Service) -> JobDetails:
        return service.tags.classify(**self.given())


class Doubts(Strict):
    kind: Literal["doubts"]
    scheme: Name | None = None

    def submit(self, service: Service) -> JobDetails:
        return service.doubts.search(**self.given())


class Retrain(OfPapers):
    kind: Literal["retrain"]
    all_papers: bool = False
    margin: Fraction | None = None
    force: bool = False

    def submit(self, service: Service) -> JobDetails:
        return service.training.retrain(**self.given())


class Sync(Strict):
    kind: Literal["sync"]
    connection: Name
    dry_run: bool = False
    limit: Number | None = None
    revert: Number | None = None
    full: bool = False
    yes: bool = False

    def submit(self, service: Service) -> JobDetails:
        options = self.given()
        return service.connections.sync(options.pop("connection"), **options)


@_jobs.post("", status_code=202, response_model=_JOB, dependencies=_ADMINS)
def submit_job(
    service: Kbq,
    job: Annotated[
        Ingest | Embed | Train | Classify | Doubts | Retrain | Sync, Body(discriminator="kind")
    ],
) -> Response:
    """The options are those of the command of that kind. `Location` is where to follow it."""
    submitted = job.submit(service)
    response = reply(submitted, 202)
    response.headers["Location"] = f"/api/jobs/{submitted.job}"
    return response


@_jobs.get("", response_model=page_of(JobSummary))
def list_jobs(
    service: Kbq, state: State | None = None, after: Number | None = None, limit: PageSize = PAGE
) -> Response:
    """List jobs, newest first."""
    found = service.jobs.listing(state=state, after=after, limit=limit + 1)
    return page(found, limit, lambda job: job.job)


@_jobs.get("/{job}", response_model=_JOB)
def show_job(service: Kbq, job: Number) -> Response:
    """Show a job with its progress and, once it has ended, the keys of its kind's result."""
    return reply(service.jobs.show(job))


@_jobs.get("/{job}/rejects", response_model=shape_of(list[RejectedRecord]), dependencies=_ADMINS)
def list_rejects(service: Kbq, job: Number) -> Response:
    """The records that an ingest could not use, each with the cause."""
    return reply(service.jobs.rejects(job))


@_jobs.post("/{job}/cancel", response_model=_JOB, dependencies=_ADMINS)
def cancel_job(service: Kbq, job: Number) -> Response:
    return reply(service.jobs.cancel(job))


router = APIRouter(dependencies=[Depends(reader)])
for _part in (_lookups, _decisions, _jobs):
    router.include_router(_part)
