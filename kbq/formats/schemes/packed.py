"""Many categories in little memory, for a scheme that is checked whole before it is stored."""

import pickle
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import fields
from itertools import islice, starmap
from operator import attrgetter

from kbq.records import Category

BATCH = 10_000

_values_of = attrgetter(*(field.name for field in fields(Category)))


class Packed:
    """All but the last batch are compressed. They can be gone through any number of times."""

    def __init__(self, categories: Iterable[Category]) -> None:
        self._full: list[bytes] = []
        remaining = iter(categories)
        while len(batch := list(islice(remaining, BATCH))) == BATCH:
            self._full.append(zlib.compress(pickle.dumps(list(map(_values_of, batch))), 1))
        self._last = batch

    def __iter__(self) -> Iterator[Category]:
        for batch in self._full:
            yield from starmap(Category, pickle.loads(zlib.decompress(batch)))
        yield from self._last

    def __bool__(self) -> bool:
        return bool(self._full or self._last)
