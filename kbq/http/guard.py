"""What every request passes before it reaches a route, and what every answer is given."""

import re
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

from fastapi import HTTPException, Request
from starlette.datastructures import MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from kbq.http import problems
from kbq.http.options import MAX_BODY_BYTES, MAX_UPLOAD_BYTES, UPLOAD_PATHS, Options

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_TOO_LARGE = f"A request may have at most {MAX_BODY_BYTES:,} bytes. Send less at a time."
_FILE_TOO_LARGE = (
    f"A file may have at most {MAX_UPLOAD_BYTES // 1_000_000} MB. Compress it, or send it in parts."
)
_FORM_BYTES = 100_000  # around a file


class Guard:
    """Leaves `user`, `signed_on` and `cross_site` in the request's state."""

    def __init__(self, app: ASGIApp, options: Options) -> None:
        self._options = options
        names = (*_LOOPBACK, options.host, *options.host_names)
        self._hosts = {name.strip("[]").lower() for name in names}
        self._origins = [origin.lower() for origin in options.origins]
        self._app = app
        self._shared = CORSMiddleware(self._answer, self._origins, ["*"], ["Authorization"])
        route: Any = self._route
        self._forwarded: Any = ProxyHeadersMiddleware(route, list(map(str, options.proxies)))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope)
        request.state.user = None
        request.state.cross_site = _is_cross_site(request)
        # Before the proxy's address gives way to its client's.
        request.state.signed_on = self._signed_on(request)
        await self._forwarded(scope, _limited(scope, receive), send_with_headers)

    async def _route(self, scope: Scope, receive: Receive, send: Send) -> None:
        shared = self._origins and scope["path"].startswith("/v1/")
        await (self._shared if shared else self._answer)(scope, receive, send)

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        try:
            self._check(request)
            await self._app(scope, receive, send)
        except Exception as error:
            await problems.answer(request, error)(scope, receive, send)

    def _check(self, request: Request) -> None:
        host = re.sub(r":\d+$", "", request.headers.get("host", "")).strip("[]").lower()
        if host not in self._hosts and host != request.scope["server"][0]:
            raise HTTPException(
                400, "This server does not go by that host name. See `kbq serve --allow-host`."
            )
        if request.state.cross_site and not (
            request.scope["path"].startswith("/v1/")
            and request.headers.get("origin") in self._origins
        ):
            raise HTTPException(403, "A page of another site sent this request, so it is refused.")
        _check_size(request.scope, int(request.headers.get("content-length", 0)))

    def _signed_on(self, request: Request) -> str | None:
        if not (self._options.user_header and request.client):
            return None
        names = request.headers.getlist(self._options.user_header)
        peer = ip_address(request.client.host)
        # Of two such headers, one is the client's own.
        if len(names) == 1 and any(peer in network for network in self._options.proxies):
            with suppress(UnicodeError):
                return names[0].encode("latin-1").decode()
            return names[0]
        return None


def _is_cross_site(request: Request) -> bool:
    """Tell if a page of another origin wants to change something. Programs send neither header."""
    if request.method in ("GET", "HEAD", "OPTIONS"):
        return False
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")


def _check_size(scope: Scope, size: int) -> None:
    if scope["path"] in UPLOAD_PATHS:
        if size > MAX_UPLOAD_BYTES + _FORM_BYTES:
            raise HTTPException(413, _FILE_TOO_LARGE)
    elif size > MAX_BODY_BYTES:
        raise HTTPException(413, _TOO_LARGE)


def _limited(scope: Scope, receive: Receive) -> Receive:
    """Hold a body that does not state its length to the limit."""
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        _check_size(scope, size)
        return message

    return counting
