"""`split_words` for a whole batch, without making a string of every word.

Those strings would take longer than all the rest of scoring.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbq.learning.numeric.arrays import Ints, hash_slots

_KEY_BYTES = 16
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)


class Tokenized(NamedTuple):
    distinct: list[str]  # in order of appearance
    numbers: Ints  # (words,) places in `distinct`
    counts: Ints  # (texts,) of words


def split_all(parts: Sequence[bytes]) -> Tokenized:
    """`parts` are texts in UTF-8, with nothing but spaces around their words."""
    data = b" ".join([b"", *parts, b" " * _KEY_BYTES])
    in_word = np.frombuffer(data, np.uint8) != ord(" ")
    starts, ends = (np.flatnonzero(in_word[1:] != in_word[:-1]) + 1).reshape(-1, 2).T.copy()
    first = _first_uses(data, starts, ends)
    is_first = first == np.arange(len(first))
    spans = map(slice, starts[is_first].tolist(), ends[is_first].tolist())
    borders = np.cumsum([0, *(len(part) + 1 for part in parts)])
    return Tokenized(
        b" ".join(map(data.__getitem__, spans)).decode().split(),
        (np.cumsum(is_first, dtype=np.int32) - 1)[first],
        np.diff(np.searchsorted(starts, borders)),
    )


def _first_uses(data: bytes, starts: Ints, ends: Ints) -> Ints:
    """For each word, the place of the first that is spelt the same."""
    eight_bytes_at = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
    lengths = ends - starts
    head = eight_bytes_at[starts] & _MASKS[np.minimum(lengths, 8)]
    tail = eight_bytes_at[starts + 8] & _MASKS[np.clip(lengths - 8, 0, 8)]
    bits = len(starts).bit_length() + 1
    slots = hash_slots(head + tail * np.uint64(31), bits)
    table = np.empty(1 << bits, np.int32)
    table[slots[::-1]] = np.arange(len(starts), dtype=np.int32)[::-1]  # the last write stays
    first = table[slots]
    # The few words that are too long for a key, or whose slot is another's.
    rest = np.flatnonzero((lengths >= _KEY_BYTES) | (head[first] != head) | (tail[first] != tail))
    seen: dict[bytes, int] = {}
    places = zip(rest.tolist(), starts[rest].tolist(), ends[rest].tolist(), strict=True)
    first[rest] = [seen.setdefault(data[start:end], at) for at, start, end in places]
    return first
