"""Finds and scores a few rows of a large sparse matrix, without the product with all of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from kbq.learning.numeric.arrays import Floats, Ints, Sparse
from kbq.learning.numeric.compiled import Rows, compiled, matrix_of, rows_of

_spare_zeros: list[Floats] = []


class Hits(NamedTuple):
    """(queries, count) arrays, best first. Where fewer were found, the rest are -1 and 0."""

    items: Ints
    scores: Floats

    @classmethod
    def nothing(cls, queries: int, count: int) -> "Hits":
        return cls(np.full((queries, count), -1, np.int32), np.zeros((queries, count), np.float32))

    def as_matrix(self, width: int) -> Sparse:
        real = self.items >= 0
        starts = np.concatenate([[0], np.cumsum(real.sum(axis=1))])
        return matrix_of((starts, self.items[real], self.scores[real].astype(np.float32)), width)


def search(queries: Sparse, index: Sparse, count: int) -> Hits:
    """The largest values in each row of `queries @ index`. Neither may have negative values."""
    found = Hits.nothing(queries.shape[0], count)
    _search(rows_of(queries), rows_of(index), index.shape[1], *found)
    return found


def largest(matrix: Sparse, count: int) -> Hits:
    """The largest values in each row."""
    found = Hits.nothing(matrix.shape[0], count)
    _largest(rows_of(matrix), *found)
    return found


def products(queries: Sparse, rows: Sparse, chosen: Ints) -> Floats:
    """Each query times each of the rows that are chosen for it, with 0 for the row -1."""
    places = np.arange(rows.shape[0] + 1, dtype=np.int32)
    return best_in_groups(queries, rows, places, chosen).scores


def products_with_all(query: Sparse, rows: Sparse) -> Floats:
    """One query times every row."""
    scores: Floats = products(query, rows, np.arange(rows.shape[0])[None])[0]
    return scores


def best_in_groups(queries: Sparse, rows: Sparse, starts: Ints, chosen: Ints) -> Hits:
    """`products` for groups of rows, each of which is represented by its best row."""
    found = Hits.nothing(*chosen.shape)
    groups = np.asarray(starts, np.int32), np.ascontiguousarray(chosen, np.int32)
    with _zeros(queries.shape[1]) as spread:
        _best_in_groups(rows_of(queries), rows_of(rows), spread, *groups, *found)
    return found


def pruned(matrix: Sparse, count: int) -> Sparse:
    """With only the `count` values of each row that are furthest from zero."""
    starts, columns, values = rows_of(matrix)
    kept = _strongest(starts, np.abs(values), count)
    sizes = np.minimum(np.diff(matrix.indptr), count)
    fewer = np.concatenate([[0], np.cumsum(sizes)]), columns[kept], values[kept]
    return matrix_of(fewer, matrix.shape[1])


@contextmanager
def _zeros(width: int) -> Iterator[Floats]:
    """To be left as they were found. Clearing millions anew takes longer than scoring a text."""
    try:
        zeros = _spare_zeros.pop()
    except IndexError:
        zeros = np.zeros(0, np.float32)
    zeros = zeros if len(zeros) >= width else np.zeros(width, np.float32)
    yield zeros
    _spare_zeros.append(zeros)


@compiled
def insert_hit(items: Ints, scores: Floats, item: int, score: float) -> None:
    """Put an item that beats the last one in its place."""
    place = len(scores) - 1
    while place > 0 and scores[place - 1] < score:
        items[place], scores[place] = items[place - 1], scores[place - 1]
        place -= 1
    items[place], scores[place] = item, score


@compiled
def nth_largest(values: Floats, n: int) -> float:
    """Counts from 1. This is quickselect, since Numba takes ten seconds to compile NumPy's."""
    values, low, high = values.copy(), 0, len(values) - 1
    wanted = min(len(values) - n, high)
    while low < high:
        pivot, left, right = values[wanted], low, high
        while left <= right:
            while left < high and values[left] < pivot:
                left += 1
            while right > low and values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        if right < wanted:
            low = left
        if wanted < left:
            high = right
    found: float = values[wanted]
    return found


@compiled
def _search(queries: Rows, index: Rows, size: int, items: Ints, scores: Floats) -> None:
    starts, terms, weights = queries
    list_starts, listed, values = index
    sums, touched = np.zeros(size, np.float32), np.empty(size + 1, np.uint32)
    for query in range(len(items)):
        count = 0
        for at in range(starts[query], starts[query + 1]):
            term, weight = terms[at], weights[at]
            for place in range(list_starts[term], list_starts[term + 1]):
                item = listed[place]
                touched[count] = item
                count = min(count + (sums[item] == 0), size)
                sums[item] += weight * values[place]
        floor = scores[query, -1]
        for item in touched[:count]:
            if sums[item] > floor:
                insert_hit(items[query], scores[query], item, sums[item])
                floor = scores[query, -1]
            sums[item] = 0


@compiled
def _largest(rows: Rows, items: Ints, scores: Floats) -> None:
    starts, columns, values = rows
    for row in range(len(items)):
        for at in range(starts[row], starts[row + 1]):
            if values[at] > scores[row, -1]:
                insert_hit(items[row], scores[row], columns[at], values[at])


@compiled
def _best_in_groups(
    queries: Rows,
    rows: Rows,
    spread: Floats,
    groups: Ints,
    chosen: Ints,
    items: Ints,
    scores: Floats,
) -> None:
    starts, terms, weights = queries
    row_starts, row_terms, values = rows
    for query in range(len(chosen)):
        for at in range(starts[query], starts[query + 1]):
            spread[terms[at]] = weights[at]
        for place, group in enumerate(chosen[query]):
            if group < 0:
                continue
            for row in range(groups[group], groups[group + 1]):
                total = np.float32(0)
                for at in range(row_starts[row], row_starts[row + 1]):
                    total += spread[row_terms[at]] * values[at]
                if row == groups[group] or total > scores[query, place]:
                    items[query, place], scores[query, place] = row, total
        for at in range(starts[query], starts[query + 1]):
            spread[terms[at]] = 0


@compiled
def _strongest(starts: Ints, sizes: Floats, count: int) -> Ints:
    kept, filled = np.empty(len(sizes), np.uint32), 0
    for row in range(len(starts) - 1):
        own = sizes[starts[row] : starts[row + 1]]
        floor = nth_largest(own, count) if len(own) > count else -1
        ties = count
        for size in own:
            ties -= size > floor
        for at, size in enumerate(own):
            if size > floor or (size == floor and ties > 0):
                ties -= size == floor
                kept[filled] = starts[row] + at
                filled += 1
    return kept[:filled]
