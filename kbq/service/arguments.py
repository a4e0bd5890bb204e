"""Arguments that are cleaned and checked alike, whichever door they come through."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import wraps
from numbers import Integral
from typing import Annotated, ParamSpec, TypeVar, get_args

from kbq.errors import ArgumentError
from kbq.records import MAX_ID_LENGTH
from kbq.text import clean

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

MAX_NUMBER = 2**31 - 1  # what the databases' integers hold


def clean_name(given: object) -> str:
    """Clean a name as the text from files is cleaned, so that the two can match."""
    name = clean(str(given))
    if not 0 < len(name) <= MAX_ID_LENGTH:
        raise ArgumentError(f"it must have 1 to {MAX_ID_LENGTH} characters.")
    return name


def check_precision(precision: float) -> float:
    if not 0 < precision < 1:
        raise ArgumentError("give a fraction between 0 and 1, such as 0.9.")
    return float(precision)


def check_encoding(name: str) -> str:
    try:
        "".encode(name or "utf-8")
    except (LookupError, ValueError):
        raise ArgumentError("name one such as utf-8, utf-16 or cp1252.") from None
    return name


def as_moment(given: datetime | str) -> datetime:
    """Read a date or a time, which is in UTC unless it has a zone."""
    try:
        moment = datetime.fromisoformat(str(given))
    except ValueError:
        raise ArgumentError("write it as 2026-01-31 or 2026-01-31T18:00:00+01:00.") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC)


def _clean_names(given: Iterable[object]) -> list[str]:
    return list(map(clean_name, [given] if isinstance(given, str) else given))


def _clean_pairs(given: Mapping[str, object]) -> dict[str, str]:
    return {clean(name): clean(str(value)) for name, value in given.items()}


def _check_number(given: object) -> int:
    if not isinstance(given, Integral) or not 0 <= int(given) <= MAX_NUMBER:
        raise ArgumentError(f"give a whole number from 0 to {MAX_NUMBER:,}, not {given!r}.")
    return int(given)


Name = Annotated[str, clean_name]
Names = Annotated[Sequence[str], _clean_names]
Pairs = Annotated[Mapping[str, str], _clean_pairs]
Number = Annotated[int, _check_number]
Precision = Annotated[float, check_precision]
Encoding = Annotated[str, check_encoding]
Moment = Annotated[datetime, as_moment]


def checked(method: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Pass each argument of one of the types above, unless it is None, through its function."""
    signature = inspect.signature(method)
    checks = {
        name: check
        for name, parameter in signature.parameters.items()
        for kind in (parameter.annotation, *get_args(parameter.annotation))
        for check in getattr(kind, "__metadata__", ())
    }

    @wraps(method)
    def checking(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        bound = signature.bind(*args, **kwargs)
        for name, value in bound.arguments.items():
            if name in checks and value is not None:
                try:
                    bound.arguments[name] = checks[name](value)
                except ArgumentError as error:
                    raise ArgumentError(error.cause, name) from None
        return method(*bound.args, **bound.kwargs)

    return checking


def check_recall(recall: float | None) -> None:
    if recall is not None and not 0 <= recall < 1:
        raise ArgumentError("give a fraction under 1, such as 0.5, or 0 for none.", "recall")
