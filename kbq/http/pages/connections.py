"""An admin's page for running a sync. Connections are set up by command, as they hold addresses."""

from typing import Annotated

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel

from kbq.errors import BadInputError, ConflictError
from kbq.http.pages.rendering import AdminsPage, Page, redirect
from kbq.http.pages.report import activity_of

router = APIRouter(prefix="/admin/sync")

_JOURNAL_LINES = 500


class SyncForm(BaseModel):
    connection: str
    dry_run: bool = False
    limit: int | None = None
    revert: int | None = None
    agreed: str = ""  # the withdrawal in bulk that the admin has read of


@router.get("")
def connections(page: AdminsPage) -> Response:
    return _show(page)


@router.post("")
def sync(page: AdminsPage, form: Annotated[SyncForm, Form()]) -> Response:
    try:
        page.service.connections.sync(form.connection, **form.model_dump(exclude={"connection"}))
    except (BadInputError, ConflictError) as error:
        return _show(page, 409, error=str(error))
    return redirect(page.link("/admin/sync"))


@router.get("/{job}")
def journal(page: AdminsPage, job: int) -> Response:
    lines = page.service.connections.journal(job, limit=_JOURNAL_LINES + 1)
    return page.render(
        "journal.html",
        job=page.service.jobs.show(job),
        lines=lines[:_JOURNAL_LINES],
        more=len(lines) > _JOURNAL_LINES,
    )


def _show(page: Page, status: int = 200, **notes: object) -> Response:
    listed = page.service.connections.listing()
    last = [page.service.jobs.show(known.last_job) for known in listed if known.last_job]
    return page.render("sync.html", status, connections=listed, **activity_of(page, last), **notes)
