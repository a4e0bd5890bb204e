"""An admin's page for loading schemes, and for their settings."""

from fastapi import APIRouter, Response

from kbq.errors import BadInputError, ConflictError
from kbq.http.pages.rendering import AdminsPage, Field, Page, redirect
from kbq.http.pages.uploading import Sent
from kbq.service.received import as_file

router = APIRouter(prefix="/admin")


@router.get("")
def start(page: AdminsPage) -> Response:
    return redirect(page.link("/admin/model" if page.scheme else "/admin/schemes"))


@router.get("/schemes")
def schemes(page: AdminsPage) -> Response:
    return _show(page)


@router.post("/schemes")
def load(page: AdminsPage, sent: Sent) -> Response:
    given, losses = sent.fields, []

    def confirm(loss: str) -> bool:
        losses.append(loss)
        return loss == given.get("agreed")

    try:
        with as_file(sent.name, sent.content) as path:
            loaded = page.service.categories.load(
                path, scheme=given.get("name", ""), tagging=given.get("tagging"), confirm=confirm
            )
    except (BadInputError, ConflictError) as error:
        return _show(page, 400, error=str(error), given=given, loss=next(iter(losses), ""))
    return _show(page.about(loaded.scheme), loaded=loaded)


@router.post("/schemes/settings")
def change_settings(
    page: AdminsPage, tagging: Field, marc_source: Field = "", marc_field: Field = ""
) -> Response:
    try:
        saved = page.service.categories.set(
            scheme=page.scheme_name,
            tagging=tagging,
            marc_source=marc_source.strip(),
            marc_field=marc_field.strip(),
        )
    except (BadInputError, ConflictError) as error:
        return _show(page, 400, error=str(error))
    return _show(page.about(saved.scheme), saved=saved)


def _show(page: Page, status: int = 200, **notes: object) -> Response:
    settings = page.scheme and page.service.categories.settings(page.scheme_name)
    return page.render("schemes.html", status, **({"given": {}, "settings": settings} | notes))
