"""Finds and scores a few rows of a large sparse matrix, without the product with all of them."""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from kbq.learning.numeric.arrays import Floats, Ints, Sparse
from kbq.learning.numeric.compiled import CACHE_LINE, Rows, compiled, matrix_of, prefetch, rows_of
from kbq.learning.shapes import Between

ListLength: TypeAlias = Annotated[int | None, Between(1)]  # see `inverted`
_LEAST_SLOTS = 1 << 14  # of a query's hash table, so that most other terms meet an empty one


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


def inverted(matrix: Sparse, longest_list: int | None) -> Sparse:
    """Returns an index for `search`, in which a term lists only the rows where it weighs most."""
    index = matrix.T.tocsr()
    return index if longest_list is None else pruned(index, longest_list)


def search(queries: Sparse, index: Sparse, count: int) -> Hits:
    """The largest values in each row of `queries @ index`. Neither may have negative values."""
    found = Hits.nothing(queries.shape[0], count)
    _search(rows_of(queries), rows_of(index), np.zeros(index.shape[1], np.float32), *found)
    return found


def largest(matrix: Sparse, count: int) -> Hits:
    """The largest values in each row."""
    found = Hits.nothing(matrix.shape[0], count)
    _largest(rows_of(matrix), *found)
    return found


def products(queries: Sparse, rows: Sparse, chosen: Ints) -> Floats:
    """Each query times each of the rows that are chosen for it, with 0 for the row -1."""
    return best_in_groups(queries, rows, chosen, chosen + 1).scores


def best_in_groups(queries: Sparse, rows: Sparse, firsts: Ints, ends: Ints) -> Hits:
    """`products` for ranges of rows, each of which is represented by its best row."""
    found = Hits.nothing(*firsts.shape)
    # A query is held in a hash table, since an array with a place for every term misses the cache.
    longest = int(np.diff(queries.indptr).max(initial=0))
    table = np.zeros(max(_LEAST_SLOTS, 4 << longest.bit_length()), np.uint32)
    firsts, ends = (np.ascontiguousarray(places, np.int32) for places in (firsts, ends))
    _best_in_groups(rows_of(queries), rows_of(rows), table, firsts, ends, *found)
    return found


def pruned(matrix: Sparse, count: int) -> Sparse:
    """With only the `count` values of each row that are furthest from zero."""
    return matrix_of(_strongest(rows_of(matrix), count), matrix.shape[1])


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
def _search(queries: Rows, index: Rows, sums: Floats, items: Ints, scores: Floats) -> None:
    starts, terms, weights = queries
    list_starts, listed, values = index
    size, last = np.uint32(len(sums)), len(terms) - 1
    touched = np.empty(size + 1, np.uint32)
    for query in range(len(items)):
        count = np.uint32(0)
        for at in range(starts[query], starts[query + 1]):
            prefetch(list_starts, terms[min(at + 12, last)])
            ahead = list_starts[terms[min(at + 4, last)]]
            for line in range(2):  # the processor goes on by itself
                prefetch(listed, ahead + line * CACHE_LINE)
                prefetch(values, ahead + line * CACHE_LINE)
            term, weight = terms[at], weights[at]
            for place in range(list_starts[term], list_starts[term + 1]):
                item = listed[place]
                touched[count], before = item, sums[item]
                count = min(np.uint32(count + (before == 0)), size)
                sums[item] = before + weight * values[place]
        floor, own_items, own_scores = scores[query, -1], items[query], scores[query]
        for item in touched[:count]:
            if sums[item] > floor:
                insert_hit(own_items, own_scores, item, sums[item])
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
    queries: Rows, rows: Rows, table: Ints, firsts: Ints, ends: Ints, items: Ints, scores: Floats
) -> None:
    """This is one function, since a call with arrays costs more than a short row."""
    (starts, terms, weights), (row_starts, row_terms, values) = queries, rows
    mask, width = np.uint32(len(table) - 1), firsts.shape[1]
    likely = np.empty(1024, np.uint32)
    for query in range(len(firsts)):
        table[:] = 0
        for at in range(starts[query], starts[query + 1]):
            slot = np.uint32(terms[at] & mask)
            while table[slot]:
                slot = np.uint32((slot + 1) & mask)
            table[slot] = at + 1
        for place in range(width):
            prefetch(row_starts, firsts[query, place])
        for place in range(width):
            ahead = row_starts[max(firsts[query, min(place + 3, width - 1)], 0)]
            for line in range(2):
                prefetch(row_terms, ahead + line * CACHE_LINE)
                prefetch(values, ahead + line * CACHE_LINE)
            for row in range(max(firsts[query, place], 0), ends[query, place]):
                total, first, end = np.float32(0), row_starts[row], row_starts[row + 1]
                while first < end:
                    # The terms that meet a filled slot are gathered first, without a branch.
                    count, last = np.uint32(0), np.uint32(min(first + len(likely), end))
                    for at in range(first, last):
                        likely[count] = at
                        count = np.uint32(count + (table[row_terms[at] & mask] != 0))
                    for number in range(count):
                        term = row_terms[likely[number]]
                        slot = np.uint32(term & mask)
                        while table[slot]:
                            own = np.uint32(table[slot] - 1)
                            if terms[own] == term:
                                total += weights[own] * values[likely[number]]
                                break
                            slot = np.uint32((slot + 1) & mask)
                    first = last
                if row == firsts[query, place] or total > scores[query, place]:
                    items[query, place], scores[query, place] = row, total


@compiled
def _strongest(rows: Rows, count: int) -> Rows:
    starts, columns, values = rows
    new_starts = np.zeros(len(starts), np.uint32)
    for row in range(len(starts) - 1):
        new_starts[row + 1] = new_starts[row] + min(starts[row + 1] - starts[row], count)
    kept, kept_values = np.empty(new_starts[-1], np.uint32), np.empty(new_starts[-1], np.float32)
    for row in range(len(starts) - 1):
        floor, ties, filled = -1.0, count, np.int64(new_starts[row])
        if starts[row + 1] - starts[row] > count:
            sizes = np.abs(values[starts[row] : starts[row + 1]])
            floor = nth_largest(sizes, count)
            for size in sizes:
                ties -= size > floor
        for at in range(starts[row], starts[row + 1]):
            size = abs(values[at])
            if size > floor or (size == floor and ties > 0):
                ties -= size == floor
                kept[filled], kept_values[filled] = columns[at], values[at]
                filled += 1
    return new_starts, kept, kept_values
