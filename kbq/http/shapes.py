"""What the routes take and give, as the OpenAPI description tells it."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import is_dataclass
from functools import cache, reduce
from types import UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from fastapi import Query, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, BeforeValidator, Field, GetPydanticSchema
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from kbq.http.options import MAX_TEXT_CHARACTERS
from kbq.json_values import RESULT, to_json
from kbq.records import MAX_ID_LENGTH
from kbq.service.arguments import MAX_NUMBER

_Item = TypeVar("_Item")

PAGE = 100
PageSize = Annotated[int, Query(ge=1, le=1000)]


def _whole(given: object) -> object:
    """To JSON, 5.0 is as whole as 5."""
    return int(given) if isinstance(given, float) and given.is_integer() else given


Text = Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH)]
Number = Annotated[int, Field(ge=0, le=MAX_NUMBER), BeforeValidator(_whole)]
Fraction = Annotated[float, Field(ge=0, le=1)]


class Strict(BaseModel, extra="forbid", strict=True):
    """A body in which a misspelt key is an error, and not an option that is silently lost."""

    def given(self) -> dict[str, Any]:
        """What is left out keeps the service's default."""
        return self.model_dump(exclude={"kind"}, exclude_none=True)


def one_of(choices: Iterable[str]) -> GetPydanticSchema:
    literal: Any = Literal
    return GetPydanticSchema(lambda _, schema_of: schema_of(literal[tuple(choices)]))


def reply(result: object, status: int = 200) -> Response:
    """Answer with the same keys as the command's `--json`."""
    return JSONResponse(to_json(result), status)


@cache
def shape_of(kind: Any) -> Any:
    """Make the type of what `to_json` gives for a result, so that none is declared twice."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return reduce(operator.or_, map(shape_of, parts))
    if origin:
        return origin[tuple(map(shape_of, parts))]
    if not (is_dataclass(kind) or hasattr(kind, "_fields")):
        return kind
    keys = {name: shape_of(hint) for name, hint in get_type_hints(kind).items()}
    keys.pop(RESULT, None)  # its keys pass as further properties
    return _typed_dict(kind, "", keys)


@cache
def page_of(kind: Any) -> Any:
    cursor = Annotated[str | int | None, Field(description="The `after` of the next page, if any.")]
    items: Any = list
    return _typed_dict(kind, "Page", {"items": items[shape_of(kind)], "next": cursor})


def _typed_dict(kind: Any, suffix: str, keys: dict[str, Any]) -> Any:
    make: Any = TypedDict
    return make(kind.__name__ + suffix, keys)


def page(found: Iterable[_Item], limit: int, cursor: Callable[[_Item], str | int]) -> Response:
    """`found` was asked for one more than `limit`, which shows whether a page follows."""
    items = list(found)
    following = cursor(items[limit - 1]) if len(items) > limit else None
    return reply({"items": items[:limit], "next": following})
