"""Dataclasses to the JSON that kbq prints and stores, and back."""

from collections.abc import Callable
from dataclasses import field, fields, is_dataclass
from functools import cache, partial
from typing import Any, TypeVar

import msgspec
import orjson

_Value = TypeVar("_Value")
Wording = Callable[[str], str]

# Fields of these names hold kbq's own sentences, which may name options: see `kbq.errors`.
_MESSAGES = frozenset({"error", "errors", "warnings", "cause", "problems"})


def optional(alongside: str | None = None) -> Any:
    """A field whose key is left out while it is None, or while the field `alongside` is."""
    return field(default=None, metadata={"alongside": alongside})


def inlined() -> Any:
    """A field whose own keys stand among those of its owner."""
    return field(metadata={"inlined": True})


def to_json(value: object, wording: Wording = str) -> Any:
    """Dicts, lists, texts and numbers, with times in ISO 8601. `wording` rewrites messages."""
    shallow = partial(_shallow, wording=wording)
    return orjson.loads(orjson.dumps(value, shallow, orjson.OPT_PASSTHROUGH_DATACLASS))


def from_json(kind: type[_Value], stored: object) -> _Value:
    """Unknown keys are ignored. Missing ones get their defaults, which `vars` does not list."""
    return msgspec.convert(stored, kind)


def _shallow(value: Any, wording: Wording) -> dict[str, Any]:
    if not is_dataclass(value):
        return dict(value._asdict())
    keys: dict[str, Any] = {}
    kind: type = type(value)
    for name, needs, is_inlined in _layout(kind):
        item = getattr(value, name)
        if is_inlined:
            keys |= {} if item is None else _shallow(item, wording)
        elif needs is None or getattr(value, needs) is not None:
            keys[name] = _worded(item, wording) if name in _MESSAGES else item
    return keys


@cache
def _layout(kind: Any) -> list[tuple[str, str | None, bool]]:
    """Each field's name, the field without which it is left out, and whether it is inlined."""
    return [
        (
            declared.name,
            (declared.metadata["alongside"] or declared.name)
            if "alongside" in declared.metadata
            else None,
            "inlined" in declared.metadata,
        )
        for declared in fields(kind)
    ]


def _worded(item: object, wording: Wording) -> object:
    if isinstance(item, list):
        return [_worded(message, wording) for message in item]
    return wording(item) if isinstance(item, str) else item
