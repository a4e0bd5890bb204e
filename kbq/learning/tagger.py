"""A complete model: from texts to rankings, assigned sets and abstentions."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.methods.contract import Method, Scores
from kbq.learning.policy.calibration import Calibration
from kbq.learning.text.documents import Documents
from kbq.learning.text.lexicon import UNKNOWN_WORDS, Lexicon
from kbq.records import Evidence, Prediction, Suggestion


@stored("tagger")
@dataclass(frozen=True)
class Tagger:
    categories: list[str]  # the model's own ids, so that changes to a scheme cannot shift them
    method: Method
    calibration: Calibration
    lexicon: Lexicon

    def predict(self, documents: Documents) -> list[Prediction]:
        """For one batch: memory grows with texts times categories."""
        return self.decide(self.method.score(documents), self.lexicon.abstentions(documents.words))

    def explain(self, documents: Documents, categories: Sequence[str]) -> list[Evidence]:
        """For each document, what speaks for the category beside it."""
        columns = {category: column for column, category in enumerate(self.categories)}
        return self.method.explain(documents, [columns[category] for category in categories])

    def decide(self, scores: Scores, abstentions: dict[int, str]) -> list[Prediction]:
        ranked = self.calibration.rank(scores)
        rows = zip(
            np.array(self.categories, dtype=object)[ranked.columns].tolist(),
            ranked.scores.astype(float).round(4).tolist(),
            ranked.confidences.astype(float).round(4).tolist(),
            ranked.assigned.tolist(),
            strict=True,
        )
        predictions = [
            Prediction(
                list(map(Suggestion, ids, shares, confidences)), list(compress(ids, assigned))
            )
            for ids, shares, confidences, assigned in rows
        ]
        undecided = np.flatnonzero(np.ptp(scores.primary, axis=1) == 0).tolist()
        for row, reason in (dict.fromkeys(undecided, UNKNOWN_WORDS) | abstentions).items():
            predictions[row] = Prediction([], [], reason)
        return predictions
