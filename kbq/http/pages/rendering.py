"""What all pages share: who asks about which scheme, links, templates, assets and errors."""

import hashlib
import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from kbq.errors import counted
from kbq.http import access
from kbq.http.options import MAX_UPLOAD_BYTES
from kbq.http.pages.marking import marked, words_of
from kbq.http.pages.wording import prose
from kbq.http.problems import Problem
from kbq.results.administration import Role, User
from kbq.results.categories import SchemeOverview
from kbq.service import Service
from kbq.service.models import REPORT_STYLESHEET

router = APIRouter()

_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {
    path.name: path
    for path in (*Path(__file__).with_name("static").iterdir(), REPORT_STYLESHEET)
    if path.suffix in _TYPES
}
_ON_THIS_SITE = re.compile(r"/(?![/\\])[!-~]*")


@cache
def address_of(name: str) -> str:
    """Give an asset's address. It changes with any of them, since scripts import each other."""
    contents = b"".join(path.read_bytes() for _, path in sorted(_FILES.items()))
    return f"/static/{hashlib.sha256(contents).hexdigest()[:10]}/{name}"


@router.get("/static/{version}/{name}")
def asset(version: str, name: str) -> Response:
    if not (path := _FILES.get(name)):
        raise HTTPException(404)
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    return Response(path.read_bytes(), media_type=_TYPES[path.suffix], headers=headers)


def _moment(moment: datetime) -> Markup:
    shown = f"{moment:%Y-%m-%d %H:%M %Z}"
    return Markup('<time datetime="{}">{}</time>').format(moment.isoformat("T", "seconds"), shown)


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    "counted": counted,
    "marked": marked,
    "moment": _moment,
    "number": "{:,}".format,
    "percent": lambda share: f"{share:.0%}",
    "prose": prose,
}
_templates.globals |= {"asset": address_of, "words_of": words_of, "UPLOAD_LIMIT": MAX_UPLOAD_BYTES}


def render(request: Request, template: str, status: int = 200, **values: object) -> Response:
    shared = {"user": request.state.user, "signed_on": request.state.signed_on, "page": None}
    response = HTMLResponse(_templates.get_template(template).render(shared | values), status)
    if request.method == "POST":  # or Back would lead to the browser's own error page
        response.headers["Cache-Control"] = "private, no-cache"
    return response


def local(address: str) -> str:
    return address if _ON_THIS_SITE.fullmatch(address) else "/"


def redirect(address: str) -> Response:
    return RedirectResponse(address, 303)


def error_page(request: Request, problem: Problem) -> Response:
    """Answer an error outside the routes for programs, without needing the database."""
    path, query = request.scope["path"], request.scope["query_string"].decode("latin-1")
    address = f"{path}?{query}" if query else path
    back = address if request.method == "GET" else ""
    if problem.status == 401 and (resume := getattr(request.state, "resume", None)):
        ended = "Your session has ended, so nothing was saved. Sign in, and your ticks are back."
        return render(request, "sign_in.html", 401, next=resume, error=ended, has_users=True)
    if problem.status == 401 and path != "/sign-in":
        wanted = "" if back in ("", "/") else f"?{urlencode({'next': back})}"
        return redirect(f"/sign-in{wanted}")
    return render(request, "error.html", problem.status, problem=problem)


@dataclass(frozen=True)
class Page:
    request: Request
    service: Service
    user: User
    schemes: list[SchemeOverview]
    scheme: SchemeOverview | None  # the one that the address names, or else the first

    @property
    def scheme_name(self) -> str | None:
        return self.scheme.scheme if self.scheme else None

    def link(self, path: str, **query: object) -> str:
        """Within the scheme. Empty values are left out."""
        scheme = self.scheme_name if len(self.schemes) > 1 else None
        given = {name: value for name, value in ({"scheme": scheme} | query).items() if value}
        return f"{path}?{urlencode(given)}" if given else path

    def names(self, ids: Collection[str]) -> dict[str, str]:
        """An id that the scheme does not know stands for itself."""
        known = self.service.categories.names(ids, scheme=self.scheme_name) if ids else {}
        return {category: known.get(category, category) for category in ids}

    def render(self, template: str, status: int = 200, **values: object) -> Response:
        return render(self.request, template, status, page=self, **values)

    def fragment(self, template: str, **values: object) -> str:
        return _templates.get_template(template).render(page=self, **values)

    def about(self, scheme: str) -> "Page":
        """Return the same user's page on this scheme, as the library is now."""
        return _page(self.request, self.service, self.user, scheme)


def _for_reader(
    request: Request, service: access.Kbq, credentials: access.Credentials, scheme: str = ""
) -> Page:
    # As a dependency of its own, the reader would cost another trip to a thread.
    return _page(request, service, access.reader(request, credentials), scheme)


def _page(request: Request, service: Service, user: User, scheme: str) -> Page:
    schemes = service.suggestions.schemes()
    named = [overview for overview in schemes if scheme in ("", overview.scheme)]
    if scheme and not named:
        named = service.suggestions.schemes(scheme)
    return Page(request, service, user, schemes, next(iter(named), None))


ReadersPage = Annotated[Page, Depends(_for_reader)]


async def _for_reviewer(page: ReadersPage) -> Page:
    access.require(page.request, page.user, Role.REVIEWER)
    return page


async def _for_admin(page: ReadersPage) -> Page:
    access.require(page.request, page.user, Role.ADMIN)
    return page


ReviewersPage = Annotated[Page, Depends(_for_reviewer)]
AdminsPage = Annotated[Page, Depends(_for_admin)]
Field = Annotated[str, Form()]
