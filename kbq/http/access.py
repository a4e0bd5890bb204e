"""Who is asking, and what they may do. A route takes a `Reader`, a `Reviewer` or an `Admin`."""

import hashlib
import math
import threading
import time
from collections.abc import Callable
from typing import Annotated

from cachetools import LRUCache, TTLCache
from fastapi import Depends, HTTPException, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from kbq.http.options import MAX_FAILED_SIGN_INS, SIGN_IN_WINDOW_SECONDS
from kbq.results.administration import Role, User
from kbq.service import Service
from kbq.service.users import SESSION_LENGTH

SESSION_COOKIE = "kbq_session"

_CHALLENGE = {"WWW-Authenticate": "Bearer"}
_bearer = HTTPBearer(auto_error=False, description="A token from `kbq users add`.")
Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]


class FailedSignIns:
    """The times of each address's latest wrong tokens.

    A token that has worked from an address goes on working, so that one wrongly set up client
    does not shut out all who share its address.
    """

    def __init__(self) -> None:
        self._times: TTLCache[str, list[float]] = TTLCache(10_000, SIGN_IN_WINDOW_SECONDS)
        self._proven: LRUCache[tuple[str, bytes], bool] = LRUCache(10_000)
        self._lock = threading.Lock()

    def add(self, address: str) -> None:
        with self._lock:
            times = [*self._times.get(address, []), time.monotonic()]
            self._times[address] = times[-MAX_FAILED_SIGN_INS:]

    def prove(self, address: str, token: str) -> None:
        with self._lock:
            self._proven[address, _digest(token)] = True

    def seconds_to_wait(self, address: str, token: str) -> int:
        with self._lock:
            is_proven = (address, _digest(token)) in self._proven
            times = [] if is_proven else self._times.get(address, [])
        if len(times) < MAX_FAILED_SIGN_INS:
            return 0
        return max(0, math.ceil(times[0] + SIGN_IN_WINDOW_SECONDS - time.monotonic()))


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _service(request: Request) -> Service:  # async, which spares it a thread
    return service_of(request)


def identify(request: Request, credentials: Credentials = None) -> User | None:
    """Identify the user by a token, else by the sign-on proxy's word, else by a session."""
    users = service_of(request).users
    if credentials:
        user: User | None = _owner_of(request, credentials.credentials)
    elif request.state.cross_site:  # a browser adds the other two by itself
        user = None
    elif name := request.state.signed_on:
        if not (user := users.named(name)):
            raise HTTPException(
                403, f'"{name}" is not a user of kbq. An admin can add them with `kbq users add`.'
            )
    else:
        key = _session_key(request)
        user = users.in_session(key) if key else None
    request.state.user = user
    return user


def require(request: Request, user: User | None, role: Role) -> User:
    if user is None:
        detail = "Sign in, or send a token in the header `Authorization: Bearer TOKEN`."
        if not service_of(request).users.listing():
            detail = "There are no users yet. Add one with `kbq users add NAME --role admin`."
        raise HTTPException(401, detail, _CHALLENGE)
    if not user.may(role):
        raise HTTPException(403, f"This needs the role {role}, and {user.name} has {user.role}.")
    return user


def sign_in(request: Request, response: Response, token: str) -> User:
    """Sets the session's cookie on `response`, or raises a 401 or a 429."""
    user = request.state.user = _owner_of(request, token)
    users = service_of(request).users
    if former := _session_key(request):
        users.end_session(former)
    response.set_cookie(
        _cookie_name(request),
        users.start_session(token),
        max_age=int(SESSION_LENGTH.total_seconds()),
        secure=request.url.scheme == "https",
        httponly=True,
        samesite="lax",
    )
    return user


def sign_out(request: Request, response: Response) -> None:
    if key := _session_key(request):
        service_of(request).users.end_session(key)
    response.delete_cookie(_cookie_name(request), httponly=True)


def _cookie_name(request: Request) -> str:
    """Each library has its own, since a browser shares cookies among the ports of a host."""
    return f"{SESSION_COOKIE}_{service_of(request).users.realm()}"


def _session_key(request: Request) -> str | None:
    return request.cookies.get(_cookie_name(request))


def _owner_of(request: Request, token: str) -> User:
    failures: FailedSignIns = request.app.state.failed_sign_ins
    address = request.client.host if request.client else ""
    if seconds := failures.seconds_to_wait(address, token):
        detail = f"Too many wrong tokens came from this address. Try again in {seconds} seconds."
        raise HTTPException(429, detail, {"Retry-After": str(seconds)})
    if user := service_of(request).users.with_token(token):
        failures.prove(address, token)
        return user
    failures.add(address)
    raise HTTPException(401, "That token is not known. An admin can give you one.", _CHALLENGE)


def _at_least(role: Role) -> Callable[..., User]:
    def dependency(request: Request, credentials: Credentials) -> User:
        return require(request, identify(request, credentials), role)

    return dependency


reader, reviewer, admin = map(_at_least, Role)

Kbq = Annotated[Service, Depends(_service)]
Visitor = Annotated[User | None, Depends(identify)]
Reader = Annotated[User, Depends(reader)]
Reviewer = Annotated[User, Depends(reviewer)]
Admin = Annotated[User, Depends(admin)]
