"""Checks a stored object from outside against its annotations, since compiled loops check nothing.

Every value must have its field's type, and every number be finite and within its `Between`. Arrays
declare their `Axes`, and axes of one name must have one size: in the whole model for those of
`MODEL_AXES`, and otherwise within an object. What that cannot say, a class tells by a method
`fault`, which returns what is wrong or None.
"""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, cast, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kbq.archives import DamagedError
from kbq.learning.artefacts import stored_classes

# The model's categories, the encoder's dimensions, and the columns of the two kinds of vocabulary.
MODEL_AXES = frozenset({"categories", "dimensions", "terms", "features"})
_LONGEST_AXIS = 1 << 25
# Scoring allocates these for every paper or candidate.
_AXIS_LIMITS = {"dimensions": 8192, "components": 8192, "hidden": 2048, "signals": 1024}
_AXIS_LIMITS["bytes"] = 1 << 31  # of a network, which nothing is allocated for
_LARGEST_FLOAT = 1e6


class Axes:
    """Names the axes of an array or a sparse matrix: "categories", "3 * stems + 1" or "2".

    For a stored object they are the sizes of its outer axes, and an `int` is itself a size. A list
    takes the first and leaves the others to its items, as a dict leaves all to its values.
    """

    def __init__(self, *names: str) -> None:
        self.names = names


class Between(NamedTuple):
    """The least and the greatest number allowed. An `int` without one is a small count."""

    least: float
    most: float = _LARGEST_FLOAT


class Places(NamedTuple):
    """The numbers are places on this axis."""

    axis: str


class Starts(NamedTuple):
    """The numbers rise from 0 to the size of this axis, and so divide it into runs."""

    axis: str


_COUNT, _FLOAT = Between(1, 256), Between(-_LARGEST_FLOAT)


class UndeclaredError(DamagedError):
    """A class has an array without axes, so nothing can vouch for it."""


def check(value: object, kind: Any, sizes: dict[str, int]) -> None:
    """Raises `DamagedError`. `sizes` has those of the model's axes that are known, and gains."""
    _Scope(sizes).check(value, kind, (), kind.__name__.lower())


class _Scope:
    """The axes of one object."""

    def __init__(self, of_model: dict[str, int]) -> None:
        self._of_model, self._own = of_model, dict[str, int]()
        self._sums: list[tuple[str, int, str]] = []  # these wait until all names have sizes
        self._indices: list[tuple[Places | Starts, NDArray[Any], str]] = []

    def check(self, value: Any, hint: Any, notes: Sequence[object], place: str) -> None:
        origin, arguments = get_origin(hint) or hint, get_args(hint)
        if origin is Annotated:
            self.check(value, arguments[0], (*notes, *arguments[1:]), place)
        elif origin in (Union, UnionType):
            if value is not None or NoneType not in arguments:
                self.check(value, arguments[0], notes, place)
        elif origin in (list, tuple, Sequence):
            self._check_list(value, origin, arguments, notes, place)
        elif origin in (dict, Mapping):
            _require(isinstance(value, dict), place, "is no table")
            for key, item in value.items():
                _require(key.isprintable(), place, "has a name that is no text")
                self.check(item, arguments[1], notes, f"{place}.{key[:40]}")
        elif origin is sparse.csr_array:
            self._check_matrix(value, notes, place)
        elif number_type := _number_type(hint):
            self._check_array(value, number_type, notes, place)
        elif origin in (int, float, bool, str, Any):
            self._check_scalar(value, origin, notes, place)
        else:
            self._check_object(value, origin, notes, place)

    def _check_list(
        self, items: Any, origin: Any, hints: Sequence[Any], notes: Sequence[object], place: str
    ) -> None:
        _require(isinstance(items, list | tuple), place, "is no list")
        is_fixed = origin is tuple and hints[-1] is not ...
        _require(len(items) == len(hints) or not is_fixed, place, "has the wrong length")
        inner = []
        for note in notes:
            if isinstance(note, Axes):
                self._measure(note.names[0], len(items), place)
            if not isinstance(note, Axes) or note.names[1:]:
                inner.append(Axes(*note.names[1:]) if isinstance(note, Axes) else note)
        if hints == (str,):  # there are hundreds of thousands
            _require(set(map(type, items)) <= {str}, place, "has an item that is no text")
            self._check_scalar("".join(items), str, (), place)
            return
        for number, item in enumerate(items):
            self.check(item, hints[number if is_fixed else 0], inner, f"{place}[{number}]")

    def _check_scalar(self, value: Any, kind: Any, notes: Sequence[object], place: str) -> None:
        allowed = {float: (float, int), Any: (str, int, float, bool, NoneType)}.get(kind, (kind,))
        _require(type(value) in allowed, place, "has the wrong type")
        if isinstance(value, str):
            is_text = "\0" not in value and value.encode(errors="ignore").decode() == value
            _require(is_text, place, "is no text")
        elif kind is int and any(isinstance(note, Axes) for note in notes):
            self._measure_all((value,), notes, place)
        elif isinstance(value, int | float):
            _check_range(value, value, notes, _COUNT if kind is int else _FLOAT, place)

    def _check_array(self, array: Any, kind: type, notes: Sequence[object], place: str) -> None:
        _require(isinstance(array, np.ndarray), place, "is no array")
        # In a narrow or unsigned type, the place -1 would become another.
        kinds = (np.int32, np.int64) if kind is np.integer else (kind,)
        is_typed = any(np.issubdtype(array.dtype, allowed) for allowed in kinds)
        _require(is_typed, place, "has numbers of the wrong type")
        self._measure_all(array.shape, notes, place)
        _check_numbers(array, notes, place)
        self._indices += [(n, array, place) for n in notes if isinstance(n, Places | Starts)]

    def _check_matrix(self, matrix: Any, notes: Sequence[object], place: str) -> None:
        _require(isinstance(matrix, sparse.csr_array), place, "is no sparse matrix")
        self._measure_all(matrix.shape, notes, place)
        rows, columns = matrix.shape
        is_whole = matrix.indptr.shape == (rows + 1,) and matrix.indices.shape == matrix.data.shape
        _require(is_whole, place, "has parts of different lengths")
        _check_starts(matrix.indptr, len(matrix.indices), place)
        _check_places(matrix.indices, columns, place)
        _require(matrix.dtype in (np.float32, np.float64), place, "has numbers of the wrong type")
        _check_numbers(matrix.data, notes, place)

    def _check_object(self, value: Any, kind: type, notes: Sequence[object], place: str) -> None:
        _require(isinstance(value, kind), place, f"is no {kind.__name__}")
        inner, own_class = _Scope(self._of_model), cast(type, type(value))
        for name, hint in _fields_of(own_class):
            inner.check(getattr(value, name), hint, (), f"{place}.{name}")
        inner._settle()
        if outer := stored_classes()[own_class]:
            self._measure_all(list(map(inner._size, outer)), notes, place)
        if hasattr(value, "fault") and (fault := value.fault()):
            raise DamagedError(f"in {place}, {fault}")

    def _measure_all(self, sizes: Sequence[int], notes: Sequence[object], place: str) -> None:
        if not (declared := [note.names for note in notes if isinstance(note, Axes)]):
            raise UndeclaredError(f"kbq has no means to check {place}")
        for names in declared:
            _require(len(names) == len(sizes), place, "has the wrong number of axes")
            for name, size in zip(names, sizes, strict=True):
                self._measure(name, size, place)

    def _measure(self, axis: str, size: int, place: str) -> None:
        _require(0 <= size <= _AXIS_LIMITS.get(axis, _LONGEST_AXIS), place, "is too large")
        if axis.isidentifier():
            self._sizes_with(axis).setdefault(axis, size)
        self._sums.append((axis, size, place))

    def _sizes_with(self, axis: str) -> dict[str, int]:
        return self._of_model if axis in MODEL_AXES else self._own

    def _size(self, axis: str) -> int:
        terms = ([factor.strip() for factor in term.split("*")] for term in axis.split("+"))
        return sum(
            math.prod(
                int(name) if name.isdigit() else self._sizes_with(name)[name] for name in term
            )
            for term in terms
        )

    def _settle(self) -> None:
        for axis, size, place in self._sums:
            wanted = self._size(axis)
            _require(size == wanted, place, f"has the size {size:,} for {axis}, not {wanted:,}")
        for note, array, place in self._indices:
            check_indices = _check_places if isinstance(note, Places) else _check_starts
            check_indices(array, self._size(note.axis), place)


@cache
def _fields_of(kind: Any) -> list[tuple[str, Any]]:
    # A module that must stay quick to import names some classes in quotes.
    known = {stored.__name__: stored for stored in stored_classes()}
    hints = get_type_hints(kind, localns=known, include_extras=True)
    return [(field.name, hints[field.name]) for field in dataclasses.fields(kind)]


def _parts_of(hint: Any) -> Iterator[Any]:
    yield get_origin(hint) or hint
    for argument in get_args(hint):
        yield from _parts_of(argument)


def _number_type(hint: Any) -> type | None:
    """Returns that of an array's annotation."""
    types = (part for part in _parts_of(hint) if isinstance(part, type))
    return next((part for part in types if issubclass(part, np.generic)), None)


def _check_numbers(array: NDArray[Any], notes: Sequence[object], place: str) -> None:
    if not array.size:
        return
    if array.dtype == np.float16 and not any(isinstance(note, Between) for note in notes):
        # NumPy compares these slowly, and all that are finite are small enough.
        _require((array.view(np.uint16) & 0x7FFF).max() < 0x7C00, place, "is not finite")
    else:
        usual = _FLOAT if array.dtype.kind == "f" else Between(-math.inf, math.inf)
        _check_range(array.min().item(), array.max().item(), notes, usual, place)


def _check_range(
    least: float, most: float, notes: Sequence[object], usual: Between, place: str
) -> None:
    allowed = next((note for note in notes if isinstance(note, Between)), usual)
    _require(allowed.least <= least and most <= allowed.most, place, "is out of range")


def _check_places(places: NDArray[Any], size: int, place: str) -> None:
    is_inside = not places.size or (places.min() >= 0 and places.max() < size)
    _require(is_inside, place, "has an index that is out of range")


def _check_starts(starts: NDArray[Any], size: int, place: str) -> None:
    spans_all = len(starts) > 0 and starts[0] == 0 and starts[-1] == size
    _require(spans_all and (starts[1:] >= starts[:-1]).all(), place, "has rows out of order")


def _require(holds: object, place: str, otherwise: str) -> None:
    if not holds:
        raise DamagedError(f"{place} {otherwise}")
