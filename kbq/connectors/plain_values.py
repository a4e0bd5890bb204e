"""Tags in a list of plain values, none of which can say who gave it."""

from collections.abc import Callable, Sequence

from kbq.formats.tags import dspace_items
from kbq.formats.tags.catalogue_records import Change
from kbq.records import Tagged

_FIELD, _OTHERS = dspace_items.FIELD, f"{dspace_items.FIELD}[others]"


class ValuesDraft:
    """A record whose field of `values` takes its tags by the rules for DSpace's own export.

    `others` are subjects that a tag must not repeat. `rebuild` gets the values that go and come.
    """

    def __init__(
        self,
        field: str,
        values: Sequence[str],
        others: Sequence[str],
        rebuild: Callable[[set[str], list[str]], bytes],
    ) -> None:
        self._field, self._rebuild = field, rebuild
        # kbq writes no separators, so a value that has one is somebody else's.
        self._old = self._new = [value for value in values if _is_plain(value)]
        self._others = "||".join(filter(_is_plain, others))

    def apply(self, paper: Tagged) -> Change:
        cells = {_FIELD: "||".join(self._new), _OTHERS: self._others}
        cell, change = dspace_items.revised(paper, cells, _FIELD)
        self._new = list(filter(None, cell.split("||")))
        return change

    def field_of(self, scheme: str) -> str:
        return self._field

    def content(self) -> bytes:
        added = [value for value in self._new if value not in self._old]
        return self._rebuild(set(self._old) - set(self._new), added)


def _is_plain(value: str) -> bool:
    return bool(value) and "::" not in value and "||" not in f"|{value}|"
