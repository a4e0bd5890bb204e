"""Each source proposes a few dozen categories for a paper, and the ranker scores them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.candidates import IMPOSSIBLE, NONE, Candidates
from kbq.learning.methods.contract import Method
from kbq.learning.methods.hybrid.credits import Credits
from kbq.learning.methods.hybrid.precedents import Precedents
from kbq.learning.methods.hybrid.ranker import Lesson, Ranker
from kbq.learning.methods.hybrid.thesaurus.embedding import Embedding
from kbq.learning.methods.hybrid.thesaurus.knowledge import Knowledge
from kbq.learning.methods.hybrid.thesaurus.meanings import TypicalMeanings
from kbq.learning.methods.hybrid.thesaurus.names import Names
from kbq.learning.methods.hybrid.thesaurus.neighbours import Neighbours
from kbq.learning.methods.hybrid.thesaurus.profiles import Descriptions, Profiles
from kbq.learning.methods.hybrid.thesaurus.relations import Relations
from kbq.learning.methods.hybrid.thesaurus.shortlist import Shortlist, Usage, stacked
from kbq.learning.methods.hybrid.thesaurus.source import Query, Source
from kbq.learning.methods.hybrid.thesaurus.vocabulary import Vocabulary
from kbq.learning.numeric.arrays import Floats, Ints, Sparse
from kbq.learning.numeric.sparse_search import pruned, times_each
from kbq.learning.task import Task
from kbq.learning.text.documents import Documents
from kbq.records import Evidence

_MIN_FOR_RANKER = 200  # labelled papers
_MAX_FOR_FOLDS, _FOLDS = 6000, 4
_MAX_LESSON = 14_000
_SECONDARY_WEIGHT = 0.4
_TERMS_PER_PRECEDENT = 120
_WORDS_NAMED = 6
_SCORED_AT_ONCE = 500  # papers, whose signals then stay in the processor's cache
# What ranks until there are labels enough for the ranker: log-odds, as a sum of these signals.
# They are a regression's, rounded, on TIB-SID's training file with GND and with STW.
_RULE_OF_THUMB = {
    "whole in text": 0.4,
    "runs in text": 1.0,
    "runs in title": 1.1,
    "pairs in text": 0.8,
    "pairs in title": 0.3,
    "wording": 1.3,
    "run repeats": 0.8,
    "rarity": -0.4,
    "inside another": -0.3,
    "qualified": -1.3,
    "qualifier in text": 1.1,
    "description": 3.8,
    "meaning": 1.5,  # more than was fitted, for the sake of better encoders
    "related": 2.0,
    "narrower": 2.3,
    "like the leaders": -0.5,
    "neighbours votes": 2.0,
    "centroid": 1.5,
}
_USUAL_LOG_ODDS = -6.1


@stored("thesaurus")
@dataclass(frozen=True)
class Thesaurus(Method):
    vocabulary: Vocabulary
    shortlist: Shortlist
    ranker: Ranker | None
    rule_of_thumb: dict[str, float]
    usual_log_odds: float

    @classmethod
    def fit(cls, task: Task, rows: Ints, settings: Any) -> Self:
        with task.progress.part(0.2, "indexing the names and the papers"):
            task.once(Knowledge.fit)
        ranker = None
        with task.progress.part(0.5, "teaching the ranker"):
            if len(task.labelled) >= _MIN_FOR_RANKER:
                lessons = [
                    lesson
                    for learnt, held in task.progress.over(splits(task, rows))
                    for lesson in cls.of(task, learnt, None, share=0.7).lessons(task, held)
                ]
                ranker = Ranker.fit(lessons, task.seed)
        return cls.of(task, rows, ranker, share=0.3)

    def refit(self, task: Task, rows: Ints, settings: Any) -> Self:
        if self.ranker and len(rows) > _MAX_FOR_FOLDS:
            return self.of(task, rows, self.ranker)
        return self.fit(task, rows, settings)

    @classmethod
    def of(cls, task: Task, rows: Ints, ranker: Ranker | None, share: float = 1) -> Self:
        """With sources that have learnt from `rows`, as that `share` of the present work."""
        known = task.once(Knowledge.fit)
        labels = task.leading[rows].maximum(_SECONDARY_WEIGHT * task.members[rows])
        sources: dict[str, Source] = {
            "names": known.names,
            "descriptions": Descriptions(known.described),
            "meanings": known.meanings,
        }
        trust = dict.fromkeys(sources, 1.0)
        if len(rows):
            with task.progress.part(share):
                learnt = _learnt_sources(task, known, rows, labels)
            # Good-Turing: about this share of a new paper's labels have papers to be learnt from.
            papers = np.bincount(labels.indices)
            reach = float(1 - np.sum(papers == 1) / (labels.nnz + 1))
            sources, trust = sources | learnt, trust | dict.fromkeys(learnt, reach**2)
        credits = Credits.fit(task, rows) if len(task.labelled) >= _MIN_FOR_RANKER else None
        relations = Relations.fit(known.relations, labels)
        shortlist = Shortlist(sources, trust, relations, credits, known.described)
        return cls(known.vocabulary, shortlist, ranker, _RULE_OF_THUMB, _USUAL_LOG_ODDS)

    def lessons(self, task: Task, held: Ints) -> Iterator[Lesson]:
        done = 0
        for documents in task.papers.take(held.tolist()).in_batches(_SCORED_AT_ONCE):
            task.progress()
            columns, signals, _ = self._examined(documents)
            yield Lesson.of(task, held[done : done + len(documents)], columns, signals)
            done += len(documents)

    def score(self, documents: Documents) -> Candidates:
        columns, signals, guess = self._examined(documents)
        logits = self.ranker(signals) if self.ranker else np.stack([guess, guess], axis=2)
        logits[columns == NONE] = IMPOSSIBLE
        return Candidates(columns, logits[..., 0], logits[..., 1])

    def _examined(self, documents: Documents) -> tuple[Ints, Floats, Floats]:
        """The candidates, their signals, and what the rule of thumb makes of them."""
        query = Query(documents, self.vocabulary.transform(documents.words))
        columns, signals = self.shortlist(query)
        guess = np.full(columns.shape, self.usual_log_odds, np.float32)
        for name in sorted(self.rule_of_thumb.keys() & signals.keys()):
            guess += self.rule_of_thumb[name] * signals[name]
        return columns, stacked(columns, signals | {"rule of thumb": guess}), guess

    def explain(self, documents: Documents, columns: Sequence[int]) -> list[Evidence]:
        words, sources = documents.words, self.shortlist.sources
        terms, of_words = self.vocabulary.transform(words), self.vocabulary.terms_of_words(words)
        neighbours = cast(Neighbours | None, sources.get("neighbours"))
        found = []
        for row, column in enumerate(columns):
            paper, own = terms.weighted[[row]], np.unique(words.positions[words.rows == row])
            pull = paper.sorted_indices().multiply(self._profile(column))
            shares = times_each(pull, of_words[own].sign())
            order = np.argsort(-shares, kind="stable")
            best = own[order[shares[order] > shares.max(initial=0) / 20]]
            spellings = {words.stems[at]: words.distinct[at] for at in best[::-1]}
            named = [spellings[stem] for stem in dict.fromkeys(words.stems[at] for at in best)]
            found.append(
                Evidence(
                    named[:_WORDS_NAMED],
                    cast(Names, sources["names"]).entities_in(terms.text[[row]], column),
                    neighbours.precedents.like(paper, column) if neighbours else [],
                )
            )
        return found

    def _profile(self, column: int) -> Sparse:
        """Sorted, or SciPy's sums and products would take time for every term there is."""
        described = self.shortlist.names[[column]].sorted_indices()
        profiles = cast(Profiles | None, self.shortlist.sources.get("profiles"))
        return described + profiles.centroids[[column]].sorted_indices() if profiles else described

    def without(self, *sources: str) -> Self:
        """To measure what sources add. Its ranker has to be fitted again."""
        kept = {name: one for name, one in self.shortlist.sources.items() if name not in sources}
        relations = None if "relations" in sources else self.shortlist.relations
        shortlist = replace(self.shortlist, sources=kept, relations=relations)
        return replace(self, shortlist=shortlist, ranker=None)


def splits(task: Task, rows: Ints) -> list[tuple[Ints, Ints]]:
    """Rows for the sources to learn from, and rows on which the ranker then sees them at work."""
    rows = np.random.default_rng(task.seed).permutation(rows)
    if len(rows) <= _MAX_FOR_FOLDS:
        fold = np.arange(len(rows)) % _FOLDS
        return [(rows[fold != k], rows[fold == k]) for k in range(_FOLDS)]
    size = min(len(rows) // 4, _MAX_LESSON)
    return [(rows[size:], rows[:size])]


def _learnt_sources(task: Task, known: Knowledge, rows: Ints, labels: Sparse) -> dict[str, Source]:
    papers = known.papers[rows]
    with task.progress.part(0.4):
        profiles = Profiles.fit(task, papers, labels, known.described)
    with task.progress.part(0.6):
        embedding = Embedding.fit(task, papers, labels, known.described)
    precedents = Precedents.of(task, rows, pruned(papers, _TERMS_PER_PRECEDENT), labels)
    return {
        "neighbours": Neighbours(precedents),
        "profiles": profiles,
        "embedding": embedding,
        "typical meanings": TypicalMeanings.fit(task, known.meanings, rows, labels),
        "usage": Usage.fit(task, rows, labels),
    }
