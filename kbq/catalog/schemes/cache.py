"""A scheme's categories, fetched when they are asked for and kept while its version lasts."""

import os
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from kbq.db import schemes, terms
from kbq.db.engine import Tx, another_read
from kbq.db.schemes import SchemeRow
from kbq.records import Category, match_key

_Result = TypeVar("_Result")

_QUERY_COST = 40  # a query takes as long as reading this many categories
_SCHEMES_KEPT = 16


@dataclass
class _Contents:
    """What a process knows of one version of a scheme.

    Threads share it without a lock: they only add to it, and any two would add the same.
    """

    by_row: dict[int, Category] = field(default_factory=dict)
    rows: dict[str, int] = field(default_factory=dict)  # by the match key of the id
    whole: dict[int, Category] | None = None
    derived: dict[str, object] = field(default_factory=dict)
    practised: tuple[object, dict[str, object]] = (None, {})  # after the practice that it is for


_contents_by_scheme: dict[tuple[object, int], tuple[object, _Contents]] = {}


def _contents_of(tx: Tx, row: SchemeRow) -> _Contents:
    # The time tells apart two versions of one number, of which the first was rolled back.
    place, stamp = (tx.engine.url, row.id), (row.version, row.loaded_at, row.language)
    kept_for, contents = _contents_by_scheme.get(place, (None, _Contents()))
    if kept_for != stamp:
        if len(_contents_by_scheme) >= _SCHEMES_KEPT:
            _contents_by_scheme.clear()
        contents = _Contents()
        _contents_by_scheme[place] = stamp, contents
    return contents


class CategoryCache(Mapping[int, Category]):
    """Every category that the scheme ever had, by row id, in the scheme's language.

    Going through it reads them all. So does asking for so many that this would have been quicker.
    It may outlive its transaction, and then reads through connections of its own.
    """

    def __init__(self, tx: Tx, row: SchemeRow) -> None:
        self._tx, self._scheme = tx, row
        self._owner = os.getpid(), threading.get_ident()
        self._contents = _contents_of(tx, row)
        self._spent = 0
        kept_for, self._practised = self._contents.practised
        if kept_for != (stamp := (row.subdivisions, row.practice)):
            self._practised = {}
            self._contents.practised = stamp, self._practised

    def __getitem__(self, row: int) -> Category:
        if row not in self._contents.by_row:
            self.fetch_rows([row])
        return self._contents.by_row[row]

    def __iter__(self) -> Iterator[int]:
        return iter(self.whole())

    def __len__(self) -> int:
        return len(self.whole())

    def whole(self) -> dict[int, Category]:
        if self._contents.whole is None:
            self._contents.whole = self._keep(self.ask(schemes.categories_of))
        return self._contents.whole

    def row_of(self, category_id: str) -> int | None:
        key = match_key(category_id)
        if key not in self._contents.rows:
            self.fetch_ids([category_id])
        return self._contents.rows.get(key)

    def rows_of(self, category_ids: Collection[str]) -> dict[str, int]:
        """Ids that the scheme never had are left out."""
        self.fetch_ids(category_ids)
        rows = self._contents.rows
        return {given: row for given in category_ids if (row := rows.get(match_key(given)))}

    def fetch_rows(self, rows: Iterable[int]) -> dict[int, Category]:
        wanted, known = list(rows), self._contents.by_row
        missing = {row for row in wanted if row not in known}
        if missing and not self.reads_all(missing):
            self._keep(self.ask(lambda tx, scheme_id: schemes.by_rows(tx, scheme_id, missing)))
        return {row: known[row] for row in wanted if row in known}

    def fetch_ids(self, category_ids: Iterable[str]) -> None:
        missing = {key for key in map(match_key, category_ids) if key not in self._contents.rows}
        if missing and not self.reads_all(missing):
            self._keep(self.ask(lambda tx, scheme_id: schemes.by_keys(tx, scheme_id, missing)))

    def called(self, texts: Collection[str]) -> dict[int, Category]:
        """Return the categories that have one of these spellings, among others."""
        return self.fetch_rows(self.ask(lambda tx, scheme_id: terms.called(tx, scheme_id, texts)))

    def below(self, parent_ids: Collection[str]) -> dict[int, Category]:
        """Return the categories that have one of these parents."""
        keys = set(map(match_key, parent_ids))
        rows = self.ask(lambda tx, scheme_id: terms.below(tx, scheme_id, parent_ids))
        found = self.fetch_rows(rows).items()
        return {
            row: child for row, child in found if not keys.isdisjoint(map(match_key, child.parents))
        }

    def completions(self, start: str, limit: int) -> dict[int, Category]:
        rows = self.ask(lambda tx, scheme_id: terms.completions(tx, scheme_id, start, limit))
        return self.fetch_rows(rows)

    def reads_all(self, wanted: Collection[object]) -> bool:
        """Tell whether all are at hand, after reading them if that is the quicker way to these."""
        self._spent += _QUERY_COST + len(wanted)
        if self._spent > self._scheme.size:
            self.whole()
        return self._contents.whole is not None

    def derived(self, name: str, make: Callable[[], _Result]) -> _Result:
        """Return a value that is worked out once in a process for this version of the scheme."""
        if name not in self._contents.derived:
            self._contents.derived.setdefault(name, make())
        return self._contents.derived[name]  # type: ignore[return-value]

    def practised(self, name: str, make: Callable[[], _Result]) -> _Result:
        """Return a value that is worked out once for this version and the catalogue's practice."""
        if name not in self._practised:
            self._practised.setdefault(name, make())
        return self._practised[name]  # type: ignore[return-value]

    def ask(self, query: Callable[[Tx, int], _Result]) -> _Result:
        is_mine = self._owner == (os.getpid(), threading.get_ident())
        if is_mine and not self._tx.closed:
            return query(self._tx, self._scheme.id)
        with another_read(self._tx) as tx:
            return query(tx, self._scheme.id)

    def _keep(self, stored: dict[int, Category]) -> dict[int, Category]:
        shown = {
            row: category.in_language(self._scheme.language) for row, category in stored.items()
        }
        self._contents.by_row.update(shown)
        self._contents.rows.update({match_key(category.id): row for row, category in shown.items()})
        return shown
