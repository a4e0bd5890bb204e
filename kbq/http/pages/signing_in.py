"""The way in and the way out."""

from fastapi import APIRouter, HTTPException, Request, Response

from kbq.http import access
from kbq.http.access import Kbq, Reader, Visitor
from kbq.http.pages.rendering import Field, local, redirect, render
from kbq.results.administration import Role

router = APIRouter()


@router.get("/")
def start(user: Reader) -> Response:
    return redirect("/review" if user.may(Role.REVIEWER) else "/papers")


@router.get("/sign-in")
def sign_in_page(request: Request, service: Kbq, user: Visitor, next: str = "/") -> Response:
    if user:
        return redirect(local(next))
    return _form(request, service, next)


@router.post("/sign-in")
def sign_in(request: Request, service: Kbq, token: Field, next: Field = "/") -> Response:
    response = redirect(local(next))
    try:
        access.sign_in(request, response, token)
    except HTTPException as refusal:
        response = _form(request, service, next, refusal.status_code, refusal.detail)
        response.headers.update(refusal.headers or {})
    return response


@router.post("/sign-out")
def sign_out(request: Request, service: Kbq, user: Visitor) -> Response:
    if user:
        service.review.release(user.name, sheets=False)
    response = redirect("/")
    access.sign_out(request, response)
    return response


def _form(
    request: Request, service: Kbq, next: str, status: int = 200, error: str = ""
) -> Response:
    has_users = bool(service.users.listing())
    return render(request, "sign_in.html", status, next=next, error=error, has_users=has_users)
