"""Requests to one catalogue: signed in, at its own address only, and at a polite rate."""

import os
import re
import time
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote, quote_plus, urlsplit

import orjson

from kbq.errors import BadInputError, KbqError, UnavailableError
from kbq.text import clean
from kbq.web import Client, PassingError, Reply

_Answer = TypeVar("_Answer")

_TIMEOUT_SECONDS = 120
_LONGEST_SECRET = 10_000
_QUOTED_CHARACTERS = 200
_TOKEN = re.compile("[!-~]+")  # as a header can carry it


class Access(NamedTuple):
    """How a catalogue is reached."""

    name: str  # of the connection
    url: str
    rate: float  # in requests a second


class ServerError(KbqError):
    """The catalogue has failed for longer than kbq waits."""

    def __init__(self, message: str, status: int | None) -> None:
        super().__init__(message)
        self.status = status


def variable(connection: str, secret: str = "") -> str:
    """Name the environment variable of a connection's secret."""
    return f"KBQ_{re.sub('[^A-Z0-9]', '_', connection.upper())}_{secret}"


class Session:
    def __init__(
        self,
        access: Access,
        api: str,
        secrets: Sequence[str],
        sign_in: Callable[..., str],
        on_pause: Callable[[], None],
    ) -> None:
        # The address may go some way along the API's path already.
        path, ends = urlsplit(access.url).path, (slash.start() for slash in re.finditer("/|$", api))
        given = max(end for end in ends if path.endswith(api[:end]))
        self.url = access.url + api[given:]
        self.headers: dict[str, str] = {}  # of every request
        self.on_reply: Callable[[Reply], None] = lambda _: None
        self._variables = [variable(access.name, secret) for secret in secrets]
        self._sign_in, self._on_pause = sign_in, on_pause
        self._interval, self._next_turn = 1 / access.rate, 0.0
        self._hidden: set[str] = set()
        self._date = ""

    @cached_property
    def _client(self) -> Client:
        return Client(self.url, None, _TIMEOUT_SECONDS, self._on_pause)

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.close()

    @property
    def clock(self) -> datetime:
        """This is the time of the last reply, by the server's clock if it has told it."""
        with suppress(ValueError):
            return parsedate_to_datetime(self._date).replace(tzinfo=UTC)
        return datetime.now(UTC)

    def persist(self, attempt: Callable[[], _Answer]) -> _Answer:
        """Repeat an attempt that raises `PassingError`, with back-off."""
        try:
            return self._client.persist(attempt)
        except UnavailableError as error:  # which a job would take for the database's
            status = getattr(error.__cause__, "status", None)
            raise ServerError(self._without_secrets(str(error)), status) from None

    def get(self, path: str, also: Container[int] = (), **options: Any) -> Reply:
        """Ask until the status is 200 or one of `also`."""
        return self.expected(self.persist(lambda: self.send("GET", path, **options)), also)

    def send(self, method: str, path: str, **options: Any) -> Reply:
        """Make one request, signed in."""
        if "Authorization" not in self.headers:
            token = self._sign_in(*self._secrets())
            self._hidden.add(token)
            if not _TOKEN.fullmatch(token):
                raise self.wrong_secrets()
            self.headers["Authorization"] = f"Bearer {token}"
        reply = self.request(method, path, **options)
        if reply.status == 401:
            raise self.expired()
        return reply

    def request(self, method: str, path: str, *, at_once: bool = False, **options: Any) -> Reply:
        """Make one request. If it cannot wait for its turn, the next one waits longer."""
        turn = max(self._next_turn, time.monotonic())
        if not at_once:
            time.sleep(max(turn - time.monotonic(), 0))
        self._next_turn = turn + self._interval
        headers = {"Accept": "application/json", **self.headers, **options.pop("headers", {})}
        reply = self._client.send(method, self.url + path, headers=headers, **options)
        self._date = reply.headers.get("Date", "")
        self.on_reply(reply)
        if 300 <= reply.status < 400:
            elsewhere = self.quoted(reply.headers.get("Location", "").partition("?")[0])
            raise BadInputError(
                f"{self.url} sends kbq on to {elsewhere or 'another address'}, and kbq asks only "
                "the connection's own. If the catalogue has moved, add the connection anew."
            )
        return reply

    def expected(self, reply: Reply, also: Container[int] = ()) -> Reply:
        if reply.status == 200 or reply.status in also:
            return reply
        advice = "the rights of kbq's account" if reply.status == 403 else "the address and kind"
        raise BadInputError(f"{self.url} answered {self.said(reply)}. Check {advice}.")

    def json(self, reply: Reply, *keys: str) -> Any:
        """Read a reply's JSON, and go down to one of its parts."""
        try:
            value = orjson.loads(reply.content)
            for key in keys:
                value = value[key]
        except (ValueError, LookupError, TypeError):
            raise self.not_understood() from None
        return value

    def not_understood(self) -> KbqError:
        return BadInputError(
            f"{self.url} does not answer as that kind of catalogue does. Check the connection's "
            "address and kind, and that the system is not closed for maintenance."
        )

    def expired(self) -> PassingError:
        """Sign in anew before the next request."""
        self.headers.pop("Authorization", None)
        return PassingError(f"does not accept what {' and '.join(self._variables)} gave", 0)

    def wrong_secrets(self, advice: str = "") -> KbqError:
        names = " and ".join(self._variables)
        return BadInputError(f"{self.url} did not let kbq sign in. Check {names}{advice}.")

    def said(self, reply: Reply) -> str:
        """Give a reply's status, with the server's own words."""
        words = ""
        with suppress(ValueError, AttributeError):
            body = orjson.loads(reply.content)
            words = self.quoted(body.get("errors") or body.get("message") or body.get("error"))
        return f"status {reply.status}{f' ({words})' if words else ''}"

    def quoted(self, words: object) -> str:
        return clean(self._without_secrets(str(words or "")))[:_QUOTED_CHARACTERS].rstrip(".")

    def _without_secrets(self, text: str) -> str:
        for secret in sorted(filter(None, self._hidden), key=len, reverse=True):
            for spelling in (secret, quote(secret), quote_plus(secret), repr(secret)[1:-1]):
                text = re.sub(rf"(?<!\w){re.escape(spelling)}(?!\w)", "***", text)
        return text

    def _secrets(self) -> list[str]:
        secrets = list(map(_secret, self._variables))
        if missing := [
            name for name, secret in zip(self._variables, secrets, strict=True) if not secret
        ]:
            raise BadInputError(
                f"Set {' and '.join(missing)} in the environment of the command, server or worker "
                f"that runs the sync. Or name a file that holds the value, in {missing[-1]}_FILE."
            )
        self._hidden.add(secrets[-1])  # what comes before it only names the account
        return secrets


def _secret(name: str) -> str:
    value, file = os.environ.get(name, ""), os.environ.get(f"{name}_FILE")
    if file and not value:
        try:
            with Path(file).open(encoding="utf-8-sig") as stream:
                value = stream.read(_LONGEST_SECRET)
        except (OSError, ValueError) as error:
            # The file is not named, in case the variable was given the secret itself.
            cause = getattr(error, "strerror", "it is not text in UTF-8")
            raise BadInputError(f"Cannot read the file that {name}_FILE names: {cause}.") from None
    if not (value := value.strip("\r\n")).isprintable():
        raise BadInputError(f"{name} must be one line of text.")
    return value
