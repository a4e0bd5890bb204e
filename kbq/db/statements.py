"""Statements that are built once, since building one takes longer than a look-up by index."""

import inspect
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeAlias

from cachetools import LRUCache
from sqlalchemy import Connection, CursorResult, Executable, bindparam

_Arguments = ParamSpec("_Arguments")
_Rows: TypeAlias = CursorResult[*tuple[Any, ...]]

_SHAPES_KEPT = 256


def built_once(
    build: Callable[Concatenate[Connection, _Arguments], Executable],
) -> Callable[Concatenate[Connection, _Arguments], _Rows]:
    """Turn a function that builds a statement into one that runs it.

    `build` gets placeholders for its positional arguments, so it may only put them into SQL.
    It gets keyword-only ones as they are, and is called again for other values of those.
    """
    _, *parameters = inspect.signature(build).parameters.values()
    names = [f"given_{p.name}" for p in parameters if p.kind is not p.KEYWORD_ONLY]
    built, lock = LRUCache[object, Executable](_SHAPES_KEPT), threading.Lock()
    with_placeholders: Callable[..., Executable] = build

    @wraps(build)
    def run(tx: Connection, /, *values: _Arguments.args, **shape: _Arguments.kwargs) -> _Rows:
        key = tx.dialect.name, *shape.items()
        with lock:
            if (statement := built.get(key)) is None:
                statement = built[key] = with_placeholders(tx, *map(bindparam, names), **shape)
        return tx.execute(statement, dict(zip(names, values, strict=True)))

    return run
