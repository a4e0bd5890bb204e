"""Errors as answers: problem+json (RFC 9457) for programs, and a page for people."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from kbq.errors import BadInputError, ConflictError, KbqError, NotFoundError, UnavailableError
from kbq.settings import hide_passwords

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
_FOR_PROGRAMS = ("v1", "api", "health", "metrics", "openapi.json")
_STATUSES = {BadInputError: 400, NotFoundError: 404, ConflictError: 409}
_DETAIL_CHARACTERS = 1000


@dataclass(frozen=True)
class Problem:
    status: int
    title: str
    detail: str


ErrorPage = Callable[[Request, Problem], Response]


def install(app: FastAPI, error_page: ErrorPage) -> None:
    app.state.error_page = error_page
    for kind in (KbqError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, answer)


def answer(request: Request, error: Exception) -> Response:
    status, detail, headers = _describe(error)
    door = request.scope["path"].strip("/").partition("/")[0]
    if door == "api" and isinstance(error, BadInputError):
        status = 409  # there, 400 is for what does not fit the OpenAPI description
    # A detail may quote the request, which can hold half of a surrogate pair.
    detail = hide_passwords(detail)[:_DETAIL_CHARACTERS].encode(errors="replace").decode()
    problem = Problem(status, HTTPStatus(status).phrase, detail)
    response: Response
    if door in _FOR_PROGRAMS:
        body = {"type": "about:blank", **asdict(problem)}
        response = JSONResponse(body, status, media_type=MEDIA_TYPE)
    else:
        response = request.app.state.error_page(request, problem)
    response.headers.update(headers)
    return response


def _describe(error: Exception) -> tuple[int, str, Mapping[str, str]]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail, error.headers or {}
    if isinstance(error, RequestValidationError):
        faults = (
            f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in error.errors()[:5]
        )
        return 400, " ".join(faults), {}
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return status, str(error), {}
    # The rest name servers and files, which are the operator's business.
    if isinstance(error, KbqError):
        log.error(str(error))
        cause = "reach its database or broker" if isinstance(error, UnavailableError) else "answer"
        detail = f"kbq cannot {cause} just now. Try again soon. The server's log has the cause."
        return 503, detail, {"Retry-After": "2"}
    log.error("A request failed.", exc_info=error)
    return 500, "kbq has a fault. The server's log has the details.", {}
