"""An admin's page for users."""

from fastapi import APIRouter, Response

from kbq.errors import BadInputError, ConflictError
from kbq.http.pages.rendering import AdminsPage, Field, Page, redirect
from kbq.results.administration import NewUser, Role

router = APIRouter(prefix="/admin/users")


@router.get("")
def users(page: AdminsPage) -> Response:
    return _show(page)


@router.post("")
def add(page: AdminsPage, role: Field, name: Field = "") -> Response:
    try:
        return _show_token(page, page.service.users.add(name, role=role))
    except (BadInputError, ConflictError) as error:
        return _show(page, 400, error=str(error))


@router.post("/token")
def renew_token(page: AdminsPage, name: Field) -> Response:
    return _show_token(page, page.service.users.renew_token(name))


@router.post("/role")
def set_role(page: AdminsPage, name: Field, role: Field) -> Response:
    page.service.users.set_role(_somebody_else(page, name), role)
    return redirect(page.link("/admin/users"))


@router.post("/remove")
def remove(page: AdminsPage, name: Field) -> Response:
    page.service.users.remove(_somebody_else(page, name))
    return redirect(page.link("/admin/users"))


def _somebody_else(page: Page, name: str) -> str:
    """Whoever does this stays an admin, so the library always has one."""
    if page.service.users.named(name) == page.user:
        raise ConflictError("Only another admin can remove you, or change your role.")
    return name


def _show_token(page: Page, user: NewUser) -> Response:
    response = _show(page, issued=user)
    response.headers["Cache-Control"] = "no-store"
    return response


def _show(page: Page, status: int = 200, **notes: object) -> Response:
    listed = page.service.users.listing()
    return page.render("users.html", status, users=listed, roles=list(Role), **notes)
