"""Submits, follows and cancels jobs. None of them takes a path or an address."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Depends, Response
from pydantic import Field

from kbq.http.access import Kbq, admin
from kbq.http.api.paging import PAGE, PageSize, page
from kbq.http.shapes import Fraction, Name, Number, Strict, Text, one_of, page_of, reply, shape_of
from kbq.records import MODEL_FIELDS, SOURCES
from kbq.results.jobs import JobDetails, JobSummary, RejectedRecord, State
from kbq.service import Service
from kbq.service.ingest import reading
from kbq.service.training import ENCODERS, METHODS

router = APIRouter(prefix="/api/jobs", tags=["Jobs"])

_JOB = shape_of(JobDetails)
_ADMINS = [Depends(admin)]

Encoder = Annotated[str, one_of(ENCODERS)]
Method = Annotated[str, one_of(METHODS)]
Source = Annotated[str, one_of(SOURCES)]
PaperField = Annotated[str, one_of(MODEL_FIELDS)]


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
    encoder: Encoder | None = None
    refit: bool = False

    def submit(self, service: Service) -> JobDetails:
        return service.training.embed(**self.given())


class OfPapers(Strict):
    scheme: Name | None = None
    collection: Name | None = None


class Train(OfPapers):
    kind: Literal["train"]
    method: Method | None = None
    encoder: Encoder | None = None
    kb: list[Source] | None = None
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


class Retrain(OfPapers):
    kind: Literal["retrain"]
    all_papers: bool = False
    margin: Fraction | None = None
    force: bool = False

    def submit(self, service: Service) -> JobDetails:
        return service.training.retrain(**self.given())


@router.post("", status_code=202, response_model=_JOB, dependencies=_ADMINS)
def submit_job(
    service: Kbq,
    job: Annotated[Ingest | Embed | Train | Classify | Retrain, Body(discriminator="kind")],
) -> Response:
    """The options are those of the command of that kind. `Location` is where to follow it."""
    submitted = job.submit(service)
    response = reply(submitted, 202)
    response.headers["Location"] = f"/api/jobs/{submitted.job}"
    return response


@router.get("", response_model=page_of(JobSummary))
def list_jobs(
    service: Kbq, state: State | None = None, after: Number | None = None, limit: PageSize = PAGE
) -> Response:
    """Newest first."""
    found = service.jobs.listing(state=state, after=after, limit=limit + 1)
    return page(found, limit, lambda one: one.job)


@router.get("/{job}", response_model=_JOB)
def show_job(service: Kbq, job: Number) -> Response:
    """With its progress and, once it has ended, the keys of its kind's result."""
    return reply(service.jobs.show(job))


@router.get("/{job}/rejects", response_model=shape_of(list[RejectedRecord]), dependencies=_ADMINS)
def list_rejects(service: Kbq, job: Number) -> Response:
    """The records that an ingest could not use, each with the cause."""
    return reply(service.jobs.rejects(job))


@router.post("/{job}/cancel", response_model=_JOB, dependencies=_ADMINS)
def cancel_job(service: Kbq, job: Number) -> Response:
    return reply(service.jobs.cancel(job))
