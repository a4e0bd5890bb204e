"""Tag a file: an export goes in, and its records come back with their tags."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, Form, HTTPException, Response
from fastapi.responses import StreamingResponse

from kbq.errors import BadInputError, ConflictError
from kbq.http.pages.rendering import Field, Page, ReviewersPage, redirect
from kbq.http.pages.report import activity_of
from kbq.http.pages.uploading import Sent
from kbq.results.administration import Role
from kbq.results.uploads import Upload

router = APIRouter(prefix="/files")


def _is_open_to(page: Page, upload: Upload) -> bool:
    """A catalogue's records may hold more than kbq shows of a paper."""
    return upload.sent_by == page.user.name or page.user.may(Role.ADMIN)


def _own_upload(page: ReviewersPage, upload: int) -> int:
    if not _is_open_to(page, page.service.uploads.get(upload)):
        raise HTTPException(403, "Only the sender of a file and the admins can open it.")
    return upload


OwnUpload = Annotated[int, Depends(_own_upload)]


@router.get("")
def files(page: ReviewersPage) -> Response:
    return _show_files(page)


@router.post("")
def add(page: ReviewersPage, sent: Sent) -> Response:
    try:
        upload = page.service.uploads.add(
            sent.name, sent.content, sent_by=page.user.name, encoding=sent.fields.get("encoding")
        )
    except BadInputError as error:
        return _show_files(page, 400, error=str(error))
    return redirect(page.link(f"/files/{upload.upload}"))


@router.get("/{upload}")
def show(page: ReviewersPage, number: OwnUpload) -> Response:
    return _show_file(page, number)


@router.post("/{upload}/tag")
def tag(page: ReviewersPage, number: OwnUpload) -> Response:
    page.service.uploads.tag(number)
    return redirect(page.link(f"/files/{number}"))


@router.post("/{upload}/write")
def write(
    page: ReviewersPage,
    number: OwnUpload,
    as_table: Annotated[bool, Form()] = False,
    whole: Annotated[bool, Form()] = False,
    agreed: Field = "",
) -> Response:
    """`agreed` is the withdrawal in bulk that an admin has read, and has agreed to."""
    objections = []

    def confirm(objection: str) -> bool:
        objections.append(objection)
        return objection == agreed and page.user.may(Role.ADMIN)

    try:
        page.service.uploads.write_tags(
            number, as_table=as_table, only_changed=not whole, confirm=confirm
        )
    except (BadInputError, ConflictError) as error:
        objection = next(iter(objections), "")
        return _show_file(page, number, 409, error=str(error), objection=objection, whole=whole)
    return redirect(page.link(f"/files/{number}"))


@router.get("/{upload}/tagged")
def download(page: ReviewersPage, number: OwnUpload) -> Response:
    name, pieces = page.service.uploads.tagged_file(number)
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
    return StreamingResponse(pieces, media_type="application/octet-stream", headers=headers)


@router.post("/{upload}/remove")
def remove(page: ReviewersPage, number: OwnUpload) -> Response:
    page.service.uploads.remove(number)
    return redirect(page.link("/files"))


def _show_files(page: Page, status: int = 200, error: str = "") -> Response:
    kept = [upload for upload in page.service.uploads.listing() if _is_open_to(page, upload)]
    return page.render("files.html", status, uploads=kept, error=error)


def _show_file(page: Page, number: int, status: int = 200, **notes: object) -> Response:
    upload = page.service.uploads.show(number)
    activity = activity_of(page, upload.jobs)
    return page.render("file.html", status, upload=upload, **activity, **notes)
