"""The report as it stands now, with the jobs and the schedules."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Response

from kbq.http.pages.rendering import AdminsPage, Page, ReadersPage, redirect

router = APIRouter()

_JOBS = 8


@router.get("/report")
def report(page: ReadersPage) -> Response:
    body = page.service.models.report_body(scheme=page.scheme_name) if page.scheme else ""
    return page.render("report.html", body=body, **_activity(page))


@router.get("/jobs")
def jobs(page: ReadersPage) -> Response:
    """Show the jobs, cheaply enough for the script to ask every few seconds."""
    return page.render("jobs.html", **_activity(page))


@router.post("/jobs")
def start(page: AdminsPage, kind: Annotated[Literal["classify", "retrain"], Form()]) -> Response:
    service, scheme = page.service, page.scheme_name
    if kind == "classify":
        service.tags.classify(scheme=scheme)
    else:
        service.training.retrain(scheme=scheme)
    return redirect(page.link("/jobs"))


@router.post("/jobs/{job}/cancel")
def cancel(page: AdminsPage, job: int) -> Response:
    page.service.jobs.cancel(job)
    return redirect(page.link("/jobs"))


def _activity(page: Page) -> dict[str, Any]:
    service = page.service
    newest = service.jobs.listing(limit=_JOBS)
    running = service.jobs.listing(state="running", limit=_JOBS)
    listed = {job.job: job for job in (*newest, *running)}
    return {
        "jobs": listed.values(),
        "stages": {job.job: service.jobs.stages(job.job) for job in running},
        "schedules": service.schedules.listing(),
    }
