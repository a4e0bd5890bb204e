"""Papers as JSON Lines or as one JSON document, by their keys' names or a known system's."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice, starmap
from typing import Any

from kbq import languages
from kbq.errors import InputError
from kbq.formats import json_stream
from kbq.formats.papers import annif, dialects, marc, marc_json
from kbq.formats.papers.layouts import with_former_id
from kbq.formats.papers.paths import among, keyed
from kbq.formats.papers.source import InputFile
from kbq.records import Item, Rejection
from kbq.text import MAX_NESTING, Lines

# Numbers stay as they were typed, or the id 2604.17230 would lose its last digit.
_DECODER = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=lambda _: None, strict=False
)
_TAG = re.compile(r"[a-z]{2,3}(?:[-_]\w{2,4})?")  # of a language
_TOO_DEEP = f"the JSON is nested more than {MAX_NESTING} deep"
_LIST = re.compile(rf'"({"|".join(json_stream.LISTS)})":\s*\[')


def is_lines(lines: Lines) -> bool:
    """A damaged first line must not cost the others, so most lines decide."""
    head = [
        line.strip() for line in re.split("[\r\n]+", lines.head[:200_000])[:100] if line.strip()
    ]
    objects = sum(line.startswith("{") and line.endswith("}") for line in head)
    if not head or head[0].startswith("[") or head[0] == "{":
        return False
    if len(head) == 1:  # an API's reply, or a record
        return head[0].startswith("{") and not _LIST.search(head[0][:2000])
    return 2 * objects >= len(head) or (head[0].startswith("{") and head[1].startswith("{"))


def is_document(lines: Lines) -> bool:
    return bool(re.match(r'\{\s*"|\[\s*[\[{\]]', lines.head))


def read_lines(source: InputFile) -> Iterator[Item]:
    lines = source.lines
    for line in lines:
        if not (text := line.strip()):
            continue
        try:
            value = _DECODER.decode(text)
        except json.JSONDecodeError as error:
            cause = f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
            yield Rejection(lines.number, cause, text)
        except RecursionError:
            yield Rejection(lines.number, _TOO_DEEP, text)
        else:
            if text.count("{") + text.count("[") > MAX_NESTING and _is_too_deep(value):
                yield Rejection(lines.number, _TOO_DEEP, text)
                continue
            for item in chain.from_iterable(
                map(marc_json.records_in, json_stream.unwrapped(value))
            ):
                yield _item(lines.number, item, text if item is value else None, source)


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        members = (
            member
            for above in level
            for member in (above.values() if isinstance(above, dict) else above)
        )
        if not (level := [member for member in members if isinstance(member, dict | list)]):
            return False
    return True


def read_document(source: InputFile) -> Iterator[Item]:
    source.unit = "record"
    values = chain.from_iterable(map(marc_json.records_in, json_stream.records(source.lines)))
    for number, value in enumerate(values, 1):
        yield _item(number, value, None, source)


def read_one(source: InputFile, defaults: dict[str, str]) -> Item:
    """Read a JSON file that describes one paper."""
    values = list(islice(json_stream.records(source.lines), 2))
    if len(values) != 1 or not isinstance(values[0], dict):
        raise InputError("it does not describe one paper; load it by its own name")
    return _item(1, defaults | values[0], None, source)


def _item(line: int, value: Any, text: str | None, source: InputFile) -> Item:
    if marc_json.is_object(value):
        return marc.item_of(line, marc_json.from_object(value), source)
    text = text or json.dumps(value, ensure_ascii=False)
    if not isinstance(value, dict):
        return Rejection(line, "not a JSON object", text)
    if dialect := dialects.recognise("json", value):
        source.system, find = dialect.name, among(keyed(value))
        item = dialect.mapped(source.columns.mapping).record(line, find, text)
        return item if dialect.namespace else with_former_id(item, find)
    if "title" not in value and isinstance(value.get("metadata"), dict):  # as Annif has it
        value = value["metadata"] | value
    if isinstance(value.get("title"), dict) or isinstance(value.get("abstract"), dict):
        value = dict(chain.from_iterable(starmap(_by_language, value.items())))
    layout, cells = source.columns.layout(tuple(value)), list(value.values())
    source.note(layout, cells)
    return annif.as_document(layout.record(line, cells, text), layout, source)


def _by_language(key: str, value: Any) -> list[tuple[str, Any]]:
    """{"title": {"de": …}} is read as the column "title[de]" is."""
    is_map = key in ("title", "abstract", "keywords") and isinstance(value, dict) and value
    if is_map and all(_TAG.fullmatch(tag) and languages.code_of(tag) for tag in value):
        return [(f"{key}[{language}]", text) for language, text in value.items()]
    return [(key, value)]
