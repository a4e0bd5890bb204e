"""The hierarchy of a table that gives each row's level in place of its parent."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from kbq.records import Category

_LEVEL = re.compile(r"(?:[^\W\d]+\W*)?(\d{1,3})(?:\.0)?")  # also "Level 2", and a workbook's 2.0


def with_parents(categories: Sequence[Category], levels: Mapping[str, str]) -> list[Category]:
    """A row lies below the last one of a higher level. `levels` has the cells, by id.

    Where the table is sorted by level or by name, only the class numbers can tell.
    """
    found = {key: _LEVEL.fullmatch(cell) for key, cell in levels.items()}
    depths = {key: int(level[1]) for key, level in found.items() if level}
    # Levels with names, or with gaps as in 100 and 200, may as well be those of courses.
    steps = set(depths.values())
    is_counted = 2 * len(depths) > len(levels) and max(steps) - min(steps) < len(steps)
    if not is_counted:
        depths = _by_length(categories, levels)
    rows = [category for category in categories if category.id in depths]
    parents, top = _by_number(rows, depths), min(depths.values())
    # Numbers that nest throughout hold in whichever order the rows are.
    if not all(key in parents for key, depth in depths.items() if depth > top):
        if not is_counted:
            return list(categories)
        parents = _by_order(rows, depths) if _is_outline(list(depths.values())) else parents
    return [
        replace(category, parents=(parents[category.id],)) if category.id in parents else category
        for category in categories
    ]


def _by_length(categories: Sequence[Category], levels: Mapping[str, str]) -> dict[str, int]:
    """Order levels such as division and group by the length of their longest number."""
    lengths = Counter[str]()
    for category in (category for category in categories if category.id in levels):
        level = levels[category.id]
        lengths[level] = max(lengths[level], len((category.notation or category.id).rstrip("0")))
    return {key: lengths[level] for key, level in levels.items()}


def _is_outline(depths: list[int]) -> bool:
    """An outline starts at the top. One that is sorted by level has many rows at each."""
    upper = Counter(depth for depth in depths if depth < max(depths))
    is_sorted = depths == sorted(depths) and max(upper.values(), default=0) > 1
    return depths[0] == min(depths) and not is_sorted


def _by_order(rows: Sequence[Category], depths: Mapping[str, int]) -> dict[str, str]:
    parents: dict[str, str] = {}
    path: list[str] = []
    for category in rows:
        while path and depths[path[-1]] >= depths[category.id]:
            path.pop()
        if path:
            parents[category.id] = path[-1]
        path.append(category.id)
    return parents


def _by_number(rows: Sequence[Category], depths: Mapping[str, int]) -> dict[str, str]:
    """A class lies below the one of the level above with whose number its own starts."""
    order = sorted(set(depths.values()))
    above = dict(zip(order[1:], order, strict=False))
    starts: dict[tuple[int, str], str] = {}
    for category in rows:
        number = category.notation or category.id
        starts[depths[category.id], number] = category.id
    # Zeros may only pad a number, as in 500 and 48.00.
    for (depth, number), key in list(starts.items()):
        while number.endswith(("0", ".")) and (number := number[:-1]):
            starts.setdefault((depth, number), key)
    parents = {}
    for category in (row for row in rows if depths[row.id] in above):
        number, depth = category.notation or category.id, above[depths[category.id]]
        wider = (starts.get((depth, number[:end])) for end in range(len(number), 0, -1))
        if parent := next(filter(None, wider), None):
            parents[category.id] = parent
    return parents
