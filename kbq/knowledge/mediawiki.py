"""A polite client for the MediaWiki Action API, which Wikipedia and Wikidata both speak."""

import time
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import parse_qsl

import httpx
import orjson

from kbq.errors import KbqError, UnavailableError
from kbq.records import Json
from kbq.settings import hide_passwords
from kbq.web import Client, PassingError, Reply

# How their codes start. They come with the status 200.
_PASSING_ERRORS = (
    "maxlag",
    "ratelimited",
    "readonly",
    "cirrussearch-too-busy-error",
    "cirrussearch-backend-error",
    "internal_api_error_",
)
# Some were founded before their language had its present code.
_WIKIS = {
    "nb": "no", "gsw": "als", "yue": "zh-yue", "nan": "zh-min-nan", "lzh": "zh-classical",
    "rup": "roa-rup", "sgs": "bat-smg", "vro": "fiu-vro",
}  # fmt: skip
_PAUSE_SECONDS = 5  # what MediaWiki's maxlag manual asks for
_PATIENCE_SECONDS, _ROUNDS = 300, 20  # for one request; a round has several attempts


class MediaWikiError(KbqError):
    def __init__(self, url: str, error: Json) -> None:
        self.code = error.get("code")
        super().__init__(f"{url} refused the request: {error.get('info') or self.code}")


class MediaWiki(Client):
    def get(self, **parameters: Any) -> Json:
        own = dict(parse_qsl(self.url.partition("?")[2], keep_blank_values=True))
        reply = self._wait_for(own | parameters | {"format": "json", "maxlag": 5})
        if "error" in reply:
            raise MediaWikiError(self.url, reply["error"])
        return reply

    def continued(self, **parameters: Any) -> Iterator[Json]:
        position: Json = {}
        while True:
            reply = self.get(**parameters | position)
            yield reply
            if reply.get("continue", position) == position:
                return
            position = reply["continue"]

    def _wait_for(self, parameters: Json) -> Json:
        """Wikidata often lags for minutes, and asks its clients to go on asking."""
        started = time.monotonic()
        for _ in range(_ROUNDS):
            try:
                return self.ask(parameters, self._parsed)
            except UnavailableError as error:
                busy = error.__cause__
                if not (isinstance(busy, PassingError) and str(busy).startswith("is busy")):
                    raise
                if (pause := busy.pause or 0) > _PATIENCE_SECONDS:
                    raise
            if time.monotonic() - started + pause > _PATIENCE_SECONDS:
                break
            time.sleep(pause)
        waited = f"{time.monotonic() - started:,.0f} s"
        raise UnavailableError(
            f"{hide_passwords(self.url)} {busy}, even after {waited}. Try later."
        )

    def _parsed(self, reply: Reply) -> Json:
        if reply.status == httpx.codes.FORBIDDEN:
            raise KbqError(f"{self.url} refused access. Say who you are with `contact=`.")
        try:
            value = orjson.loads(reply.content) if reply.status == httpx.codes.OK else None
        except ValueError:
            if reply.content.startswith(b"{"):
                raise PassingError("sent a reply that is cut off") from None
            value = None
        if not isinstance(value, dict) or not isinstance(value.get("error", {}), dict):
            raise KbqError(
                f"{self.url} did not answer as a MediaWiki API does (status {reply.status}). "
                "`url=` usually ends in /w/api.php."
            )
        if (code := str(value.get("error", {}).get("code"))).startswith(_PASSING_ERRORS):
            raise PassingError(f"is busy ({code})", _PAUSE_SECONDS)
        return value


def wiki_of(language: str) -> str:
    """Give the name of a language's Wikipedia, as its address starts."""
    return _WIKIS.get(language, language)


def chunks(items: Sequence[str], size: int) -> Iterator[Sequence[str]]:
    return (items[start : start + size] for start in range(0, len(items), size))
