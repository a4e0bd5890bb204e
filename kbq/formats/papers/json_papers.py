"""Papers as JSON Lines or as one JSON document: kbq's own keys, or those of a known system."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

from kbq.errors import InputError
from kbq.formats.papers import dialects
from kbq.formats.papers.fields import Columns, to_record
from kbq.formats.papers.source import Source
from kbq.formats.tables.rows import Row
from kbq.records import Item, Rejection
from kbq.text import DAMAGE, MAX_NESTING, MAX_RECORD_CHARACTERS, CutOffError, Lines, too_long

# Numbers stay as they were typed, or the id 2604.17230 would lose its last digit.
_DECODER = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=lambda _: None, strict=False
)
# Where APIs put their lists of records.
_LISTS = ("results", "items", "papers", "records")
_WRAPPER = "message"
_CONTROLS = {code: " " if chr(code).isspace() else None for code in range(32)}


def is_lines(lines: Lines) -> bool:
    """A damaged first line must not cost the others, so most lines decide."""
    head = [line.strip() for line in lines.head[:200_000].split("\n")[:100] if line.strip()]
    objects = sum(line.startswith("{") and line.endswith("}") for line in head)
    if not head or head[0].startswith("[") or head[0] == "{":
        return False
    if len(head) == 1:  # an API's reply, or a record
        return head[0].startswith("{") and not re.search(r'"(results|items)":\s*\[', head[0][:2000])
    return 2 * objects >= len(head) or (head[0].startswith("{") and head[1].startswith("{"))


def is_document(lines: Lines) -> bool:
    return bool(re.match(r'\{\s*"|\[\s*[\[{\]]', lines.head))


def read_lines(source: Source) -> Iterator[Item]:
    lines = source.lines
    for line in lines:
        if not (text := line.strip()):
            continue
        cause = lines.undecoded(text)
        try:
            value = _DECODER.decode(text)
        except json.JSONDecodeError as error:
            cause = f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
        except RecursionError:
            cause = f"the JSON is nested more than {MAX_NESTING} deep"
        if cause:
            yield Rejection(lines.number, cause, text)
            continue
        for item in _unwrapped(value):
            yield _record(lines.number, item, text if item is value else None, source.columns)


def read_document(source: Source) -> Iterator[Item]:
    from ijson import JSONError

    source.unit, number = "record", 0
    try:
        for number, value in enumerate(_values(_Events(source.lines)), 1):
            yield _record(number, value, None, source.columns)
    except (JSONError, *DAMAGE) as error:
        cause = str(error).partition("\n")[0][:100]
        raise CutOffError(0, f"after record {number:,}, the JSON is not valid: {cause}") from error


def _unwrapped(value: Any) -> list[Any]:
    if isinstance(value, dict) and "title" not in value:
        if isinstance(value.get(_WRAPPER), dict):
            return _unwrapped(value[_WRAPPER])
        return next((value[key] for key in _LISTS if isinstance(value.get(key), list)), [value])
    return [value]


def _record(line: int, value: Any, text: str | None, columns: Columns) -> Item:
    text = text or json.dumps(value, ensure_ascii=False)
    if not isinstance(value, dict):
        return Rejection(line, "not a JSON object", text)
    if dialect := dialects.recognise("json", value):
        return dialect.mapped(columns.mapping).record(line, dialects.keyed(value), text)
    # Where a field has two keys, its own name wins over a synonym.
    values = {columns.field_of(key) or "": item for key, item in value.items()}
    values.update((key, item) for key, item in value.items() if columns.field_of(key) == key)
    return to_record(Row(line, values, text))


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
        if cause := self._lines.undecoded(text):
            raise InputError(f"the text is {cause}.")
        return (text.translate(_CONTROLS).replace("\ufeff", "") or " " * bool(text)).encode()


def _values(stream: _Events) -> Iterator[Any]:
    """The members of the document's list of records, one at a time, or else the document."""
    from ijson import ObjectBuilder

    path: list[str | None] = []  # the open containers: an object's present key, or None
    builder, list_depth, listed = ObjectBuilder(), None, False
    for event, value in stream:
        if event == "map_key":
            path[-1] = value
        elif event.startswith("end"):
            path.pop()
        elif event.startswith("start"):
            opens_list = event == "start_array" and list_depth is None and _holds_records(path)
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
            yield from [builder.value] if listed else _unwrapped(builder.value)
            builder, stream.used = ObjectBuilder(), 0


def _holds_records(path: list[str | None]) -> bool:
    return not path or (path[-1] in _LISTS and path[:-1] in ([], [_WRAPPER]))
