"""The report as it stands now, with the jobs and the schedules."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Response

from kbq.http.pages.rendering import AdminsPage, Field, Page, ReadersPage, local, redirect
from kbq.http.pages.wording import with_actions
from kbq.results.jobs import JobDetails
from kbq.results.report import NextStep

router = APIRouter()

_JOBS = 8


@router.get("/report")
def report(page: ReadersPage) -> Response:
    def button(step: NextStep) -> str:
        return page.fragment("next_step.html", step=step)

    activity = recent_activity(page)  # first, so that a job that ends meanwhile is noticed
    body = page.scheme and page.service.models.report_body(scheme=page.scheme_name, button=button)
    return page.render("report.html", body=with_actions(body or ""), **activity)


@router.get("/jobs")
def jobs(page: ReadersPage) -> Response:
    """Show the jobs, cheaply enough for the script to ask every few seconds."""
    return page.render("jobs.html", **recent_activity(page))


@router.post("/jobs")
def start(
    page: AdminsPage,
    kind: Annotated[Literal["train", "classify", "retrain", "doubts"], Form()],
    back: Field = "",
) -> Response:
    service, scheme = page.service, page.scheme_name
    if kind == "classify":
        service.tags.classify(scheme=scheme)
    elif kind == "doubts":
        service.doubts.search(scheme=scheme)
    elif page.scheme and page.scheme.model:
        service.training.retrain(scheme=scheme)
    elif not is_in_training(page, _recent_jobs(page)):
        service.training.train(scheme=scheme)
        service.tags.classify(scheme=scheme)
    return redirect(local(back) if back else page.link("/jobs"))


@router.post("/jobs/{job}/cancel")
def cancel(page: AdminsPage, job: int) -> Response:
    page.service.jobs.cancel(job)
    return redirect(page.link("/jobs"))


@router.post("/jobs/{job}/retry")
def retry(page: AdminsPage, job: int) -> Response:
    page.service.jobs.retry(job)
    return redirect(page.link("/jobs"))


def recent_activity(page: Page) -> dict[str, Any]:
    """Gives what activity.html shows: the newest jobs, those that run, and the schedules."""
    return activity_of(page, _recent_jobs(page)) | {"schedules": page.service.schedules.listing()}


def activity_of(page: Page, jobs: Sequence[JobDetails]) -> dict[str, Any]:
    """Gives what a list of these jobs shows."""
    return {"jobs": jobs, "scheme_of": {job.job: _scheme_of(page, job) for job in jobs}}


def _recent_jobs(page: Page) -> list[JobDetails]:
    jobs = page.service.jobs
    listed = (*jobs.listing(limit=_JOBS), *jobs.listing(state="running", limit=_JOBS))
    return list(map(jobs.show, dict.fromkeys(job.job for job in listed)))


def is_in_training(page: Page, jobs: Sequence[JobDetails]) -> bool:
    training = (job for job in jobs if job.kind in ("train", "retrain") and job.unfinished)
    return any(_scheme_of(page, job) == page.scheme_name for job in training)


def _scheme_of(page: Page, job: JobDetails) -> str | None:
    """A job that names no scheme has named a model, or was for the only scheme."""
    if "scheme" not in job.params or job.params["scheme"]:
        return job.params.get("scheme")
    if len(page.schemes) == 1:
        return page.scheme_name
    models = page.service.models.listing()
    return next((model.scheme for model in models if model.model == job.params.get("model")), None)
