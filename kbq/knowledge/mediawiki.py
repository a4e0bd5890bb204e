"""A polite client for the MediaWiki Action API, which Wikipedia and Wikidata both speak."""

from collections.abc import Iterator, Sequence
from typing import Any

import httpx
import orjson

from kbq.errors import KbqError
from kbq.records import Json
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
_PAUSE_SECONDS = 5  # what MediaWiki's maxlag manual asks for


class MediaWikiError(KbqError):
    def __init__(self, url: str, error: Json) -> None:
        self.code = error.get("code")
        super().__init__(f"{url} refused the request: {error.get('info') or self.code}")


class MediaWiki(Client):
    def get(self, **parameters: Any) -> Json:
        reply = self.ask(parameters | {"format": "json", "maxlag": 5}, self._parsed)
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


def chunks(items: Sequence[str], size: int) -> Iterator[Sequence[str]]:
    return (items[start : start + size] for start in range(0, len(items), size))
