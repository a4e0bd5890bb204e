"""Dataclasses to the JSON that kbq prints and stores, and back."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache, partial
from typing import Any, TypeVar

import msgspec
import orjson

_Value = TypeVar("_Value")
Wording = Callable[[str], str]

# Fields of these names hold kbq's own sentences, which may name options: see `kbq.errors`.
_MESSAGES = frozenset({"error", "errors", "warnings", "cause", "problems"})
RESULT = "result"  # the field of a job whose keys stand among the job's own


def to_json(value: object, wording: Wording = str) -> Any:
    """Give dicts, lists, texts and numbers, with times in ISO 8601. `wording` rewrites messages."""
    shallow = partial(_shallow, wording=wording)
    return orjson.loads(orjson.dumps(value, shallow, orjson.OPT_PASSTHROUGH_DATACLASS))


def from_json(kind: type[_Value], stored: object) -> _Value:
    """Make a `kind` of stored JSON. Unknown keys are ignored, and missing ones get defaults."""
    return msgspec.convert(stored, kind)


def _shallow(value: Any, wording: Wording) -> dict[str, Any]:
    if not is_dataclass(value):
        return dict(value._asdict())
    keys: dict[str, Any] = {}
    kind: type = type(value)
    for name in _names(kind):
        item = getattr(value, name)
        if name != RESULT:
            keys[name] = _worded(item, wording) if name in _MESSAGES else item
        elif item is not None:
            keys |= _shallow(item, wording)
    return keys


@cache
def _names(kind: Any) -> list[str]:
    return [field.name for field in fields(kind)]


def _worded(item: object, wording: Wording) -> object:
    if isinstance(item, list):
        return [_worded(message, wording) for message in item]
    return wording(item) if isinstance(item, str) else item
