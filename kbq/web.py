"""A polite HTTP client: it says who it is, times out, and waits out faults that may pass."""

import logging
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple, TypeVar

import httpx
import stamina

from kbq.errors import BadInputError, UnavailableError, counted
from kbq.settings import hide_passwords
from kbq.text import MAX_WHOLE_BYTES

_Answer = TypeVar("_Answer")

_ATTEMPTS = 6
_ATTEMPTS_UNANSWERED = 3  # the address of a server that has never answered is probably mistyped
_FIRST_PAUSE, _LAST_PAUSE = 1, 16  # in seconds; each is twice the one before
_LONGEST_PAUSE = 900.0
_BUSY_STATUSES = (429, 503)
_FAULT_STATUSES = (408, 500, 502, 504, *range(520, 525))  # the last are a proxy's

_certificates = cache(httpx.create_ssl_context)  # which are slow to load

logging.getLogger("stamina").addHandler(logging.NullHandler())


class Reply(NamedTuple):
    status: int
    content: bytes
    headers: Mapping[str, str]


class PassingError(Exception):
    """Asking again may help. The message goes on from the server's address."""

    def __init__(
        self,
        what: str,
        pause: float | None = None,
        status: int | None = None,
        *,
        may_be_under_way: bool = False,
    ) -> None:
        super().__init__(what)
        self.pause = pause
        self.status = status  # of a server that is busy or has a fault
        self.may_be_under_way = may_be_under_way  # the request left, and was not turned away


class Client:
    def __init__(
        self,
        url: str,
        contact: str | None = None,
        timeout: float = 30,
        on_pause: Callable[[], None] = lambda: None,
    ) -> None:
        self.url = url
        self._on_pause = on_pause
        self._has_answered = False
        # Wikimedia asks for a way to reach whoever runs the client.
        details = f" ({contact.encode('ascii', 'backslashreplace').decode()})" if contact else ""
        agent = f"kbq/{version('kbq')}{details} httpx/{httpx.__version__}"
        headers = {"User-Agent": agent}
        self._client = httpx.Client(headers=headers, timeout=timeout, verify=_certificates())

    def close(self) -> None:
        self._client.close()

    def ask(self, parameters: Mapping[str, Any], read: Callable[[Reply], _Answer]) -> _Answer:
        """Return what `read` makes of the reply. It may raise `PassingError` to get another."""

        def attempt() -> _Answer:
            reply = self.send("GET", self.url, params=parameters, follow_redirects=True)
            try:
                return read(reply)
            except PassingError as error:
                retry_after = _retry_after(reply)
                error.pause = error.pause if retry_after is None else retry_after
                raise

        return self.persist(attempt)

    def persist(self, attempt: Callable[[], _Answer]) -> _Answer:
        """Repeat an attempt that raises `PassingError`, with ever longer pauses."""
        tried, asked_to_wait = 0, 0.0

        def back_off(error: BaseException) -> bool | float:
            nonlocal asked_to_wait
            if not isinstance(error, PassingError) or (error.pause or 0) > _LONGEST_PAUSE:
                return False
            asked_to_wait = error.pause or 0
            if error.pause is not None:
                return 0.0  # a server's own pause may be long, so `_sit_out` takes it
            return self._has_answered or tried < _ATTEMPTS_UNANSWERED

        @stamina.retry(
            on=back_off,
            attempts=_ATTEMPTS,
            timeout=None,
            wait_initial=_FIRST_PAUSE,
            wait_max=_LAST_PAUSE,
        )
        def counted_attempt() -> _Answer:
            nonlocal tried
            self._sit_out(asked_to_wait)
            tried += 1
            return attempt()

        try:
            return counted_attempt()
        except PassingError as error:
            attempts = counted(tried, "attempt")
            if not self._has_answered:
                raise UnavailableError(
                    f"Cannot reach {self._shown} in {attempts} ({_cause(error.__cause__)}). "
                    "Check the address and the network."
                ) from error
            when = f"in {error.pause:,.0f} s" if error.pause else "later"
            raise UnavailableError(
                f"{self._shown} {error}. kbq gave up after {attempts}. Try again {when}."
            ) from error

    def send(self, method: str, url: str, **options: Any) -> Reply:
        """Make one request, with httpx's options. A fault that may pass raises `PassingError`."""
        content = bytearray()
        try:
            with self._client.stream(method, url, **options) as response:
                for chunk in response.iter_bytes():
                    content += chunk
                    if len(content) > MAX_WHOLE_BYTES:
                        raise BadInputError(
                            f"{self._shown} sent over {MAX_WHOLE_BYTES:,} bytes at once."
                        )
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.TooManyRedirects) as error:
            raise BadInputError(
                f"Cannot reach {self._shown} ({error}). Check the address."
            ) from error
        except httpx.HTTPError as error:
            has_left = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            what = f"stopped answering ({_cause(error)})"
            raise PassingError(what, may_be_under_way=has_left) from error
        self._has_answered = True
        reply = Reply(status := response.status_code, bytes(content), response.headers)
        if status in (*_BUSY_STATUSES, *_FAULT_STATUSES):
            what = "is busy" if status in _BUSY_STATUSES else "has a fault"
            pause = _retry_after(reply)
            # Some proxies answer a bare 503 when they have lost the server behind them.
            is_turned_away = status in (408, 429) or (status == 503 and pause is not None)
            raise PassingError(
                f"{what} (status {status})", pause, status, may_be_under_way=not is_turned_away
            )
        return reply

    @property
    def _shown(self) -> str:
        return hide_passwords(self.url)

    def _sit_out(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self._on_pause()
            time.sleep(min(left, 1))


def _cause(error: BaseException | None) -> str:
    return str(error) or type(error).__name__


def _retry_after(reply: Reply) -> float | None:
    """The header holds seconds or a date."""
    retry_after = reply.headers.get("Retry-After", "")
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return max((parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds(), 0)
    except (ValueError, TypeError):
        return None
