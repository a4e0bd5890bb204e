"""Ranks the whole headings that a combiner offers, and says how likely each is to be just right."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from kbq.learning.artefacts import stored
from kbq.learning.candidates import IMPOSSIBLE, NONE, Candidates, Shortlisted
from kbq.learning.composing.combiner import Combiner
from kbq.learning.composing.parts import MAIN, Parts
from kbq.learning.numeric.arrays import Floats, Ints, batches
from kbq.learning.policy.calibration import Calibration, Ranked
from kbq.learning.ranker import Ranker
from kbq.learning.sources.contract import at_columns
from kbq.learning.text.documents import Documents
from kbq.records import Prediction, Suggestion

_AT_ONCE = 500  # papers
# What a right main heading is worth to a reviewer who must still change its subdivisions. Without
# it, one main heading's variants would crowd out the others.
_WORTH_OF_A_MAIN_HEADING = 0.2


class Offer(NamedTuple):
    """The whole headings that might fit some papers."""

    headings: Ints  # (papers, candidates, 4)
    guesses: Floats  # their chances, as far as one can tell without a ranker
    main_chances: Floats
    shortlisted: Shortlisted  # its columns are the places on the second axis

    @classmethod
    def of(cls, combiner: Combiner, documents: Documents, mains: Ranked) -> Self:
        offers = []
        for part in batches(len(documents), _AT_ONCE):
            some = (
                documents
                if len(documents) <= _AT_ONCE
                else documents.take(range(len(documents))[part])
            )
            headings, guesses, signals = combiner(
                some, mains.columns[part], mains.confidences[part]
            )
            places = np.where(headings[..., MAIN] == NONE, NONE, np.arange(guesses.shape[1]))
            shortlisted = Shortlisted.unscored(places, signals, sorted(signals)).compact(0)
            offers.append((headings.astype(np.int32), guesses, signals["main chance"], shortlisted))
        *arrays, shortlists = zip(*offers, strict=True)
        headings, guesses, main_chances = map(np.concatenate, arrays)
        return cls(headings, guesses, main_chances, Shortlisted.joined(shortlists))

    def scored(self, ranker: Ranker | None) -> Candidates:
        columns = self.shortlisted.columns
        primary = membership = logit(np.clip(self.guesses, 1e-6, 0.99))
        if ranker:
            _, primary, membership = self.shortlisted.scored(ranker)
        chances, mains = expit(membership) + 1e-6, self.headings[..., MAIN]
        order = np.lexsort((-chances, mains))
        leads = np.zeros(mains.shape, bool)
        starts = np.diff(np.take_along_axis(mains, order, axis=1), prepend=NONE) > 0
        np.put_along_axis(leads, order, starts, axis=1)
        gain = np.log1p(_WORTH_OF_A_MAIN_HEADING * leads * self.main_chances / chances)
        scores = (
            np.where(columns == NONE, IMPOSSIBLE, old + gain) for old in (primary, membership)
        )
        return Candidates(columns, *scores)


@stored("composer")
@dataclass(frozen=True)
class Composer:
    combiner: Combiner
    calibration: Calibration
    ranker: Ranker | None = None  # with few labels, the combiner's guess stands

    def predict(self, documents: Documents, mains: Ranked, ids: Sequence[str]) -> list[Prediction]:
        """`ids` are those of the main headings."""
        offer = Offer.of(self.combiner, documents, mains)
        return self.decide(offer, offer.scored(self.ranker), ids)

    def decide(self, offer: Offer, candidates: Candidates, ids: Sequence[str]) -> list[Prediction]:
        ranked, text = self.calibration.rank(candidates), self._parts.text
        scores = ranked.scores, ranked.confidences, at_columns(offer.main_chances, ranked.columns)
        rows = zip(
            np.take_along_axis(offer.headings, ranked.columns[..., None], axis=1).tolist(),
            (ranked.columns != NONE).sum(axis=1).tolist(),
            ranked.assigned.tolist(),
            *(values.astype(float).round(4).tolist() for values in scores),
            strict=True,
        )
        predictions = []
        for headings, found, assigned, *numbers in rows:
            tags = [ids[main] + text(*others) for main, *others in headings[:found]]
            ranking = list(map(Suggestion, tags, *numbers))
            predictions.append(Prediction(ranking, list(compress(tags, assigned))))
        return predictions

    @property
    def _parts(self) -> Parts:
        return self.combiner.practice.parts
