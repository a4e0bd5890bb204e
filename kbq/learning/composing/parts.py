"""Takes whole headings apart into four numbers, and puts them together again.

In "Courts--Law and legislation--Alaska--Periodicals", Alaska is the *place* and Periodicals the
*form*. The *pattern* is the rest, "--Law and legislation" and then a place, which keeps its order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Annotated, Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.numeric.arrays import Bools, Ints
from kbq.learning.shapes import Axes
from kbq.learning.task import Task

MAIN, PATTERN, PLACE, FORM = range(4)  # the last axis of an array of headings
_PLACE_CODE, _FORM_CODE = "z", "v"


@stored("heading-parts", "patterns", "places", "forms")
@dataclass(frozen=True)
class Parts:
    """Each text has "--" before every subdivision. The first of each list stands for none."""

    before_place: Annotated[list[str], Axes("patterns")]
    after_place: Annotated[list[str], Axes("patterns")]
    takes_place: Annotated[Bools, Axes("patterns")]
    places: Annotated[list[str], Axes("places")]
    forms: Annotated[list[str], Axes("forms")]

    @classmethod
    def of(cls, task: Task) -> tuple[Self, Ints, Ints]:
        """Also returns the row of each of the task's headings, and its four numbers."""
        patterns, places, forms = {("", "", False): 0}, {"": 0}, {"": 0}
        found = []
        for row, headings in enumerate(task.headings):
            for main, subdivisions in headings:
                before, place, after, form = _taken_apart(subdivisions)
                pattern = patterns.setdefault((before, after, bool(place)), len(patterns))
                numbers = places.setdefault(place, len(places)), forms.setdefault(form, len(forms))
                found.append((row, main, pattern, *numbers))
        befores, afters, takes_place = zip(*patterns, strict=True)
        parts = cls(list(befores), list(afters), np.array(takes_place), list(places), list(forms))
        table = np.array(found, np.int64).reshape(-1, 5)
        return parts, table[:, 0], table[:, 1:]

    def sizes(self) -> dict[int, int]:
        return {PATTERN: len(self.before_place), PLACE: len(self.places), FORM: len(self.forms)}

    def names(self, part: int) -> list[str]:
        """Returns what a text might mention of each. Of a place, that is its narrowest part."""
        if part == PATTERN:
            return list(map(str.__add__, self.before_place, self.after_place))
        return self.forms if part == FORM else [text.rpartition("--")[2] for text in self.places]

    def text(self, pattern: int, place: int, form: int) -> str:
        before, after = self.before_place[pattern], self.after_place[pattern]
        return f"{before}{self.places[place]}{after}{self.forms[form]}"

    def keys(self, headings: Ints, kept: Sequence[int]) -> Ints:
        """Gives the same number to the headings that agree in the parts that are kept."""
        keys = np.zeros(headings.shape[:-1], np.int64)
        for part in kept:
            keys = keys * self.sizes().get(part, 1) + headings[..., part]
        return keys * 16 + sum(1 << part for part in kept)


def _taken_apart(subdivisions: Sequence[tuple[str, str]]) -> list[str]:
    codes = [code for code, _ in subdivisions]
    form = len(codes) - len(list(takewhile(_FORM_CODE.__eq__, reversed(codes))))
    place = codes.index(_PLACE_CODE) if _PLACE_CODE in codes else form
    after = place + len(list(takewhile(_PLACE_CODE.__eq__, codes[place:])))
    spans = (0, place), (place, after), (after, form), (form, len(codes))
    return ["".join(f"--{text}" for _, text in subdivisions[start:end]) for start, end in spans]
