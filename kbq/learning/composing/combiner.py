"""Joins a paper's likeliest main headings with the subdivisions that might follow them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from scipy.special import logit

from kbq.learning.artefacts import stored
from kbq.learning.candidates import NONE, values_at
from kbq.learning.composing.parts import MAIN, PATTERN, PLACE, Parts
from kbq.learning.composing.practice import SUBDIVISIONS, Clues, Practice
from kbq.learning.numeric.arrays import Floats, Ints, Sparse, best_columns, count_matrix
from kbq.learning.numeric.sparse_search import Hits, largest
from kbq.learning.shapes import Axes, Between, Places
from kbq.learning.sources.contract import Signals, at_columns
from kbq.learning.task import Task
from kbq.learning.text.documents import Documents

_MAIN_HEADINGS, _CANDIDATES = 16, 96
_OWN_PATTERNS, _LIKELY_PATTERNS, _PATTERNS, _PLACES, _FORMS = 24, 16, 8, 3, 2
_LEAST_MAIN_HEADINGS = 2  # with a pattern, for it to be free to follow others of their kind


@stored("combiner")
@dataclass(frozen=True)
class Combiner:
    practice: Annotated[Practice, Axes("patterns", "places", "forms")]
    # The papers of each main heading with each pattern, and with each place.
    patterns: Annotated[Sparse, Axes("categories", "patterns"), Between(0)]
    places: Annotated[Sparse, Axes("categories", "places"), Between(0)]
    kinds: Annotated[Ints, Axes("categories"), Places("kinds")]  # topics, places, bodies, ...
    free: Annotated[Floats, Axes("kinds", "patterns"), Between(0)]  # main headings that have it
    namesakes: Annotated[Sparse, Axes("categories", "places"), Between(0)]

    @classmethod
    def fit(cls, task: Task, rows: Ints) -> Self:
        parts, heading_rows, headings = task.cached(Parts.of)
        headings, size = headings[np.isin(heading_rows, rows)], len(task.categories)
        patterns, places = (
            count_matrix(headings[:, MAIN], headings[:, part], (size, parts.sizes()[part]))
            for part in (PATTERN, PLACE)
        )
        fields = [category.form.field if category.form else "" for category in task.categories]
        known, kinds = np.unique(fields, return_inverse=True)
        free = count_matrix(kinds, np.arange(size), (len(known), size)) @ patterns.sign()
        numbers = {text.removeprefix("--"): number for number, text in enumerate(parts.places)}
        same = np.array([numbers.get(category.name, -1) for category in task.categories])
        namesakes = count_matrix(np.arange(size), same, places.shape)
        return cls(Practice.fit(task, rows), patterns, places, kinds, free.toarray(), namesakes)

    def __call__(
        self, documents: Documents, mains: Ints, chances: Floats
    ) -> tuple[Ints, Floats, Signals]:
        """Returns (papers, candidates, 4) headings, a first guess of their chances, and signals.

        `mains` come best first. In a place without a candidate, the main heading is `NONE`.
        """
        practice, clues = self.practice, self.practice.clues(documents)
        mains, chances = (
            mains[:, :_MAIN_HEADINGS],
            np.clip(chances[:, :_MAIN_HEADINGS], 1e-5, 0.999),
        )
        patterns, by_pattern = self._patterns(clues, mains)
        places, by_place = self._places(clues, mains)
        forms, by_form = _forms(clues)
        # The axes are papers, main headings, patterns, places and forms.
        takes_place = practice.parts.takes_place[patterns][..., None]
        placed = np.where(takes_place, by_place[:, :, None], np.arange(places.shape[2]) == 0)
        ends = _headings(0, patterns[..., None], 0, forms[:, None, None])
        is_used = (practice.numbers(ends, "pattern form") >= 0) | (ends == 0).all(axis=-1)
        formed = by_form[:, None, None] * is_used
        within = by_pattern[..., None, None] * placed[..., None] * formed[:, :, :, None]
        within /= within.sum(axis=(2, 3, 4), keepdims=True) + 1e-12
        guesses = within * (chances * (mains != NONE))[..., None, None, None]
        is_best = within == within.max(axis=(2, 3, 4), keepdims=True)
        worth = np.where(is_best & (guesses > 0), guesses + 1, guesses)

        chosen = best_columns(worth.reshape(len(worth), -1), _CANDIDATES)
        at_main, at_pattern, at_place, at_form = np.unravel_index(chosen, worth.shape[1:])
        paper = np.arange(len(chosen))[:, None]
        pattern, guess = patterns[paper, at_main, at_pattern], guesses.reshape(len(chosen), -1)
        guess = at_columns(guess, chosen)
        place = np.where(practice.parts.takes_place[pattern], places[paper, at_main, at_place], 0)
        main = np.where(guess > 0, mains[paper, at_main], NONE)
        headings = np.maximum(
            _headings(main, pattern, place, forms[paper, at_form]), (NONE, 0, 0, 0)
        )

        marks = Hits(mains, chances).as_matrix(len(self.kinds))
        signals: dict[str, Any] = practice.signals(clues, headings)
        signals |= {
            "main applies": logit(chances)[paper, at_main],
            "main chance": chances[paper, at_main],
            "main rank": np.log1p(at_main),
            "main headings": chances.sum(axis=1, keepdims=True),
            "guess": np.log(guess + 1e-6),
            "share of main": np.sqrt(at_columns(within.reshape(len(chosen), -1), chosen)),
            "pattern guess": np.sqrt(by_pattern[paper, at_main, at_pattern]),
            "place guess": np.sqrt(by_place[paper, at_main, at_place]) * (place > 0),
            "form guess": np.sqrt(by_form[paper, at_form]),
            "place as main": values_at(marks @ self.namesakes, headings[..., PLACE]),
            "pattern in kind": np.log1p(self.free[self.kinds[main], pattern]),
            "main's patterns": np.log1p(np.diff(self.patterns.indptr)[main]),
            "main with place": self._share_with_place[main],
            **{f"has {name}": headings[..., part] > 0 for name, part in SUBDIVISIONS.items()},
        }
        return headings, guess, signals

    def _patterns(self, clues: Clues, mains: Ints) -> tuple[Ints, Floats]:
        """Returns (papers, main headings, patterns), and each one's share of its main heading."""
        own = largest(self.patterns[mains.ravel()], _OWN_PATTERNS).items.reshape(*mains.shape, -1)
        likely = largest(clues.likely["pattern"], _LIKELY_PATTERNS).items[:, None]
        none = np.zeros((*mains.shape, 1), own.dtype)
        patterns = _once(np.dstack([none, own, np.repeat(likely, mains.shape[1], axis=1)]))
        numbers = self.practice.numbers(_headings(mains[..., None], patterns, 0, 0), "topic")
        counts, flat = self.practice.counts[numbers], (len(mains), -1)
        votes = self.practice.votes(clues, numbers.reshape(flat))[0].reshape(patterns.shape)
        fits = values_at(clues.likely["pattern"].sorted_indices(), patterns.reshape(flat))
        fits, uses = fits.reshape(patterns.shape), self._uses[mains][..., None]
        is_free = self.free[self.kinds[mains][..., None], patterns] >= _LEAST_MAIN_HEADINGS
        worth = counts / (uses + 1) * (0.3 + 2 * fits) + is_free * fits * (1 / (uses + 2) + 0.03)
        worth += votes / (votes.sum(axis=2, keepdims=True) + 0.05) + 1e-3 * (patterns == 0)
        return _best(patterns, worth * (patterns != NONE), _PATTERNS)

    def _places(self, clues: Clues, mains: Ints) -> tuple[Ints, Floats]:
        """Returns (papers, main headings, places), and each one's share."""
        own = largest(self.places[mains.ravel()], 3).items.reshape(*mains.shape, -1)
        likely = largest(clues.likely["place"], _PLACES + 2).items[:, None]
        places = _once(np.dstack([own, np.repeat(likely, mains.shape[1], axis=1)]))
        by_main = places.reshape(mains.size, -1)
        usual = values_at(self.places[mains.ravel()], by_main).reshape(places.shape)
        same = values_at(self.namesakes[mains.ravel()], by_main).reshape(places.shape)
        fits = values_at(clues.likely["place"].sorted_indices(), places.reshape(len(mains), -1))
        worth = fits.reshape(places.shape) ** 2 + 0.1 * usual / (self._uses[mains][..., None] + 1)
        return _best(places, worth * (places > 0) * (same == 0), _PLACES + 1)

    @cached_property
    def _uses(self) -> Floats:
        uses: Floats = self.patterns.sum(axis=1)
        return uses

    @cached_property
    def _share_with_place(self) -> Floats:
        shares: Floats = (self.patterns @ self.practice.parts.takes_place + 0.5) / (self._uses + 1)
        return shares


def _forms(clues: Clues) -> tuple[Ints, Floats]:
    """Returns (papers, forms), and each one's share. The first stands for none."""
    likely = largest(clues.likely["form"], _FORMS + 1).items
    forms = _once(np.hstack([np.zeros((len(likely), 1), likely.dtype), likely]))
    worth = values_at(clues.likely["form"].sorted_indices(), forms) + 0.2 * (forms == 0)
    return _best(forms, worth, _FORMS + 1)


def _headings(*parts: Ints | int) -> Ints:
    return np.stack(np.broadcast_arrays(*parts), axis=-1).astype(np.int64)


def _once(numbers: Ints) -> Ints:
    """Sorts the last axis, and puts `NONE` in place of each repeat."""
    numbers = np.sort(numbers, axis=-1)
    return np.where(np.diff(numbers, axis=-1, prepend=NONE) == 0, NONE, numbers)


def _best(numbers: Ints, worth: Floats, count: int) -> tuple[Ints, Floats]:
    order = np.argsort(-worth, axis=-1, kind="stable")[..., :count]
    kept = np.take_along_axis(worth, order, axis=-1).astype(np.float32)
    return np.take_along_axis(numbers, order, axis=-1), kept / (kept.sum(-1, keepdims=True) + 1e-12)
