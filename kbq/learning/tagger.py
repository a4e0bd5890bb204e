"""A complete model: from texts to rankings, assigned sets and abstentions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress, repeat
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from numpy.typing import NDArray

from kbq.learning.artefacts import stored, stored_in
from kbq.learning.candidates import NONE, Candidates
from kbq.learning.corrections import Corrections, demoted
from kbq.learning.method import Method
from kbq.learning.policy.calibration import Calibration
from kbq.learning.shapes import Axes
from kbq.learning.text.analyser import Analyser
from kbq.learning.text.documents import Documents
from kbq.learning.text.lexicon import UNKNOWN_WORDS, Lexicon
from kbq.records import Evidence, Prediction, Suggestion

if TYPE_CHECKING:
    from kbq.learning.composing.composer import Composer

stored_in("kbq.learning.composing.composer")
# Unlike the constructor, this runs no Python, which counts at twenty suggestions a paper.
_as_suggestion = partial(tuple.__new__, Suggestion)


@stored("tagger")
@dataclass(frozen=True)
class Tagger:
    # Its own ids, which no change to a scheme shifts.
    categories: Annotated[list[str], Axes("categories")]
    method: Method
    calibration: Calibration
    lexicon: Lexicon
    analyser: Analyser
    most_candidates: int | None
    corrections: Corrections | None = None
    composer: "Composer | None" = None  # where the categories are main headings

    def predict(self, documents: Documents) -> list[Prediction]:
        """For one batch."""
        documents = documents.analysed_by(self.analyser)
        candidates, composed = self.candidates(documents), None
        if self.composer:
            mains = self.calibration.rank(candidates)
            composed = self.composer.predict(documents, mains, self.categories)
        return self.decide(candidates, self.lexicon.abstentions(documents), composed)

    def candidates(self, documents: Documents) -> Candidates:
        documents = documents.analysed_by(self.analyser)
        found = self.method.score(documents).best(self.most_candidates)
        if self.corrections is None:
            return found
        return demoted(found, self.corrections.demotions(documents, found.columns))

    def explain(self, documents: Documents, categories: Sequence[str]) -> list[Evidence]:
        """For each document, what speaks for the category beside it."""
        columns = [self.columns[category] for category in categories]
        return self.method.explain(documents.analysed_by(self.analyser), columns)

    def decide(
        self,
        candidates: Candidates,
        abstentions: dict[int, str],
        composed: list[Prediction] | None = None,
    ) -> list[Prediction]:
        predictions = composed or self._predictions(candidates)
        undecided = np.flatnonzero(~(np.ptp(candidates.primary, axis=1) > 0)).tolist()
        undecided += [row for row, prediction in enumerate(predictions) if not prediction.ranking]
        for row, reason in (dict.fromkeys(undecided, UNKNOWN_WORDS) | abstentions).items():
            predictions[row] = Prediction([], [], reason)
        return predictions

    def _predictions(self, candidates: Candidates) -> list[Prediction]:
        ranked = self.calibration.rank(candidates)
        rows = zip(
            self._ids[ranked.columns].tolist(),
            ranked.scores.astype(float).round(4).tolist(),
            ranked.confidences.astype(float).round(4).tolist(),
            ranked.assigned.tolist(),
            (ranked.columns != NONE).sum(axis=1).tolist(),
            strict=True,
        )
        return [
            Prediction(
                list(map(_as_suggestion, zip(ids[:found], shares, confidences, repeat(None)))),
                list(compress(ids[:found], assigned)),
            )
            for ids, shares, confidences, assigned, found in rows
        ]

    @cached_property
    def columns(self) -> dict[str, int]:
        return {category: column for column, category in enumerate(self.categories)}

    @cached_property
    def _ids(self) -> NDArray[Any]:
        return np.array(self.categories, dtype=object)
