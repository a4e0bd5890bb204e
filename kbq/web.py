"""A polite HTTP client: it says who it is, times out, and waits out faults that may pass."""

import logging
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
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

logging.getLogger("stamina").addHandler(logging.NullHandler())


class Reply(NamedTuple):
    status: int
    content: bytes


class PassingError(Exception):
    """Asking again may help. The message goes on from the server's address."""

    def __init__(self, what: str, pause: float | None = None) -> None:
        super().__init__(what)
        self.pause = pause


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
        self._tried, self._asked_to_wait = 0, 0.0
        # Wikimedia asks for a way to reach whoever runs the client.
        details = f" ({contact.encode('ascii', 'backslashreplace').decode()})" if contact else ""
        agent = f"kbq/{version('kbq')}{details} httpx/{httpx.__version__}"
        self._client = httpx.Client(
            headers={"User-Agent": agent}, timeout=timeout, follow_redirects=True
        )

    def close(self) -> None:
        self._client.close()

    def ask(self, parameters: Mapping[str, Any], read: Callable[[Reply], _Answer]) -> _Answer:
        """What `read` makes of the reply. It may raise `PassingError` to get another."""
        self._tried, self._asked_to_wait = 0, 0.0
        retrying = stamina.retry(
            on=self._back_off,
            attempts=_ATTEMPTS,
            timeout=None,
            wait_initial=_FIRST_PAUSE,
            wait_max=_LAST_PAUSE,
        )
        try:
            return retrying(self._attempt)(parameters, read)
        except PassingError as error:
            tried = counted(self._tried, "attempt")
            if not self._has_answered:
                raise UnavailableError(
                    f"Cannot reach {self._shown} in {tried} ({_cause(error.__cause__)}). "
                    "Check the address and the network."
                ) from error
            when = f"in {error.pause:,.0f} s" if error.pause else "later"
            raise UnavailableError(
                f"{self._shown} {error}. kbq gave up after {tried}. Try again {when}."
            ) from error

    @property
    def _shown(self) -> str:
        return hide_passwords(self.url)

    def _back_off(self, error: BaseException) -> bool | float:
        """Whether to ask again. A server's own pause may be long, so `_attempt` sits it out."""
        if not isinstance(error, PassingError) or (error.pause or 0) > _LONGEST_PAUSE:
            return False
        self._asked_to_wait = error.pause or 0
        if error.pause is not None:
            return 0.0
        return self._has_answered or self._tried < _ATTEMPTS_UNANSWERED

    def _attempt(self, parameters: Mapping[str, Any], read: Callable[[Reply], _Answer]) -> _Answer:
        until = time.monotonic() + self._asked_to_wait
        while (left := until - time.monotonic()) > 0:
            self._on_pause()
            time.sleep(min(left, 1))
        self._tried += 1
        reply, retry_after = self._request(parameters)
        self._has_answered = True
        try:
            if reply.status in _BUSY_STATUSES:
                raise PassingError(f"is busy (status {reply.status})")
            if reply.status in _FAULT_STATUSES:
                raise PassingError(f"has a fault (status {reply.status})")
            return read(reply)
        except PassingError as error:
            error.pause = error.pause if retry_after is None else retry_after
            raise

    def _request(self, parameters: Mapping[str, Any]) -> tuple[Reply, float | None]:
        content = bytearray()
        try:
            with self._client.stream("GET", self.url, params=parameters) as response:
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
            raise PassingError(f"stopped answering ({_cause(error)})") from error
        retry_after = _seconds(response.headers.get("Retry-After", ""))
        return Reply(response.status_code, bytes(content)), retry_after


def _cause(error: BaseException | None) -> str:
    return str(error) or type(error).__name__


def _seconds(retry_after: str) -> float | None:
    """The header holds seconds or a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return max((parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds(), 0)
    except (ValueError, TypeError):
        return None
