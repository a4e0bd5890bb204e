"""Long lists, a page at a time."""

from collections.abc import Callable, Iterable
from typing import Annotated, TypeVar

from fastapi import Query, Response

from kbq.http.shapes import reply

_Item = TypeVar("_Item")

PAGE = 100
PageSize = Annotated[int, Query(ge=1, le=1000)]


def page(found: Iterable[_Item], limit: int, cursor: Callable[[_Item], str | int]) -> Response:
    """`found` was asked for one more than `limit`, which shows whether a page follows."""
    items = list(found)
    following = cursor(items[limit - 1]) if len(items) > limit else None
    return reply({"items": items[:limit], "next": following})
