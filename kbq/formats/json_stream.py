"""Streams the records of a JSON document, out of whatever an API has wrapped them in."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

from kbq.errors import InputError
from kbq.text import DAMAGE, MAX_NESTING, MAX_RECORD_CHARACTERS, CutOffError, Lines, too_long

# Where APIs put their lists of records, and what they put around those and around each record.
LISTS = (
    *("results", "items", "papers", "records", "data", "hits", "docs", "documents", "result"),
    *("articles", "entry", "entries", "publications", "works"),
)
_WRAPPERS = (
    *("message", "hits", "response", "resultList", "data", "attributes", "_source"),
    *("search-results", "_embedded"),
)
_RECORD_KEYS = ("title", "abstract", "text", "titles", "uuid")
_CONTROLS = {code: " " if chr(code).isspace() else None for code in range(32)}


def records(lines: Lines) -> Iterator[Any]:
    """Numbers stay text."""
    from ijson import JSONError

    number = 0
    try:
        for value in _values(_Events(lines)):
            # A script may have saved an API's replies as a list.
            listed = unwrapped(value)
            is_reply = listed and all(isinstance(member, dict) for member in listed)
            for record in listed if is_reply else [_inner(value)]:
                number += 1
                yield record
    except (JSONError, ArithmeticError, ValueError, *DAMAGE) as error:
        cause = str(error).partition("\n")[0][:100]
        raise CutOffError(0, f"after record {number:,}, the JSON is not valid: {cause}") from error


def unwrapped(value: Any) -> list[Any]:
    """Return the records in a value that has been read whole."""
    value = _inner(value)
    if _may_wrap(value):
        listed = next((value[key] for key in LISTS if isinstance(value.get(key), list)), [value])
        return list(map(_inner, listed))
    return [value]


def _inner(value: Any) -> Any:
    while _may_wrap(value) and (keys := [k for k in _WRAPPERS if isinstance(value.get(k), dict)]):
        value = value[keys[0]]
    return value


def _may_wrap(value: Any) -> bool:
    return isinstance(value, dict) and value.keys().isdisjoint(_RECORD_KEYS)


class _Events:
    """ijson's events, with a count of the characters that the present record has used."""

    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        self.used = 0

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        from ijson import JSONError, sendable_list

        # The compiled backend refuses half a surrogate pair, which would cost the whole file.
        from ijson.backends.python import basic_parse_coro

        events = sendable_list()
        parser = basic_parse_coro(events, multiple_values=True)
        try:
            while chunk := self._read():
                parser.send(chunk)
                yield from events
                events.clear()
            parser.close()
        except JSONError:
            yield from events  # the records before the fault are still good
            raise
        finally:
            with suppress(JSONError):  # one that is left midway complains when it is collected
                parser.close()
        yield from events

    def _read(self) -> bytes:
        text = self._lines.text.read(1 << 18)
        self.used += len(text)
        if self.used > MAX_RECORD_CHARACTERS + (1 << 19):
            raise too_long("a record")
        return (text.translate(_CONTROLS).replace("\ufeff", "") or (" " if text else "")).encode()


def _values(stream: _Events) -> Iterator[Any]:
    """Return the members of the document's list of records, one at a time, or else the document."""
    from ijson import ObjectBuilder

    path: list[str | None] = []  # the open containers: an object's present key, or None
    builder, list_depth, listed = ObjectBuilder(), None, False
    titled = False  # the document is itself a record, whatever lists it has
    for event, value in stream:
        if event == "map_key":
            path[-1] = value
            titled |= len(path) == 1 and value in _RECORD_KEYS
        elif event.startswith("end"):
            path.pop()
        elif event.startswith("start"):
            opens_list = event == "start_array" and list_depth is None and not titled
            opens_list = opens_list and _holds_records(path)
            path.append("" if event == "start_map" else None)
            if len(path) > MAX_NESTING:
                raise InputError(f"the JSON is nested more than {MAX_NESTING} deep.")
            if opens_list:
                builder, list_depth, listed = ObjectBuilder(), len(path), True
                continue
        if list_depth is not None and len(path) < list_depth:
            list_depth = None
        if listed and list_depth is None:  # the rest of the wrapper
            listed = bool(path)
            continue
        builder.event(event, str(value) if type(value) in (int, Decimal) else value)
        if len(path) == (list_depth or 0):
            yield from [builder.value] if listed else unwrapped(builder.value)
            builder, stream.used, titled = ObjectBuilder(), 0, False


def _holds_records(path: list[str | None]) -> bool:
    return not path or (path[-1] in LISTS and all(key in _WRAPPERS for key in path[:-1]))
