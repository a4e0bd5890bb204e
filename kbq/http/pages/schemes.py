"""An admin's page for loading and deriving schemes, and for their settings."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel, BeforeValidator

from kbq.errors import BadInputError, ConflictError, NotFoundError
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


class Derivation(BaseModel, str_strip_whitespace=True):
    name: str = ""
    marc_source: str = ""
    digits: Annotated[int | None, BeforeValidator(lambda typed: typed or None)] = None
    min_papers: int = 1
    agreed: str = ""  # the refusal that the admin has read, and overrules


@router.post("/schemes/derive")
def derive(page: AdminsPage, form: Annotated[Derivation, Form()]) -> Response:
    run = partial(
        page.service.categories.derive,
        form.name,
        form.marc_source,
        digits=form.digits,
        min_papers=form.min_papers,
    )
    try:
        try:
            derived = run()
        except ConflictError as refusal:
            if str(refusal) != form.agreed:
                raise
            derived = run(yes=True)
    except (BadInputError, ConflictError, NotFoundError) as error:
        return _show(page, 400, error=str(error), derivation=form, may_agree="`yes=`" in str(error))
    return _show(page.about(derived.scheme), loaded=derived, is_derived=True)


@router.post("/schemes/settings")
def change_settings(
    page: AdminsPage,
    tagging: Field,
    marc_source: Field = "",
    marc_field: Field = "",
    subdivisions: Annotated[bool, Form()] = False,
) -> Response:
    try:
        saved = page.service.categories.set(
            scheme=page.scheme_name,
            tagging=tagging,
            marc_source=marc_source.strip(),
            marc_field=marc_field.strip(),
            subdivisions=subdivisions,
        )
    except (BadInputError, ConflictError) as error:
        return _show(page, 400, error=str(error))
    return _show(page.about(saved.scheme), saved=saved)


def _show(page: Page, status: int = 200, **notes: object) -> Response:
    settings = page.scheme and page.service.categories.settings(page.scheme_name)
    blank = {"given": {}, "derivation": Derivation(), "may_agree": False}
    return page.render("schemes.html", status, settings=settings, **(blank | notes))
