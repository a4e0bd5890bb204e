"""The default method: knowledge and labels propose categories, and one ranker scores them."""

from typing import Any

from kbq.learning.artefacts import stored_in
from kbq.learning.candidates import Candidates
from kbq.learning.methods.contract import Method
from kbq.learning.methods.hybrid.classification.method import MIN_FOR_RANKER, Classification
from kbq.learning.numeric.arrays import Ints
from kbq.learning.task import Task
from kbq.learning.text.documents import Documents

# Scoring every category learns more from few labels, and costs papers times categories.
_MOST_CATEGORIES, _MOST_WITH_FEW_LABELS = 200, 1000

stored_in("kbq.learning.methods.hybrid.thesaurus.method")


class Hybrid(Method):
    """Chooses by the size of the scheme."""

    uses_encoder = uses_knowledge = uses_unlabelled = uses_credits = True
    needs_labels = False

    @classmethod
    def fit(cls, task: Task, rows: Ints, settings: Any) -> Method:
        few_labels = len(task.labelled) < MIN_FOR_RANKER
        if len(task.categories) <= (_MOST_WITH_FEW_LABELS if few_labels else _MOST_CATEGORIES):
            return Classification.fit(task, rows, settings)
        # Only on demand, since it brings a compiler.
        from kbq.learning.methods.hybrid.thesaurus.method import Thesaurus

        return Thesaurus.fit(task, rows, settings)

    def score(self, documents: Documents) -> Candidates:
        raise TypeError("`fit` returns the method that scores")
