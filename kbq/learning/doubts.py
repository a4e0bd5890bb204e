"""Finds the labels that are probably wrong, and the sure ones that are missing.

The papers are dealt into folds, and the hybrid's sources describe each fold without having learnt
from it. Two networks then judge a fold by what they have learnt from the others. One knows which
candidates a paper has, and so which it lacks. The other tells labels from *decoys*, which are
random categories in a label's place. A low score alone would not do: many true labels of a
thesaurus are rare, and on no shortlist.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from kbq.errors import ConflictError
from kbq.learning.candidates import NONE, Shortlisted
from kbq.learning.hybrid import Hybrid
from kbq.learning.method import NoSettings
from kbq.learning.numeric.arrays import Bools, Floats, Ints, batches
from kbq.learning.numeric.network import Hyperparameters, Network
from kbq.learning.other_works import OtherWorks, works_of
from kbq.learning.ranker import Examples, Ranker
from kbq.learning.shortlist import Shortlist
from kbq.learning.sources.contract import Proposal, Query
from kbq.learning.task import Task

_MIN_WORKS = 30
_FOLDS = ((50_000, 2), (0, 3))  # from so many labelled papers on, so many
_CANDIDATES = 12
_ALTERNATIVES = 8
# What a label counts for, and its decoys: any category, any in use, and one as often as it is used.
_WEIGHTS = np.array([1, 1 / 2, 1 / 3, 1 / 6], np.float32)
_MOST_EXAMPLES = 20_000  # papers, for each network
_LABELS_AT_ONCE = 1500
# The share of subjects that are taken to be wrong, or left out, before the text is read.
_ERROR_RATE = 0.02
_LEAST_CHANCE = 0.1
_MOST_ODDS = 99  # the error rate is a guess, so no catalogue is large enough for certainty


class Doubt(NamedTuple):
    """What is amiss with a paper: category ids with the chance of a mistake, likeliest first."""

    wrong: dict[str, float]
    missing: dict[str, float]
    alternatives: list[str]  # the other candidates
    judged_by: int  # so many other works

    def tempered(self, chance: float) -> float:
        """Lowers a network's chance to what so many works can show, and keeps any order.

        A network is certain about whatever it has never seen in a right record. But what none of
        n records has, one in n may still have, so a mistake is at most n times the likelier cause.
        """
        most_odds = min(_ERROR_RATE * self.judged_by, _MOST_ODDS)
        return round(chance / (1 + chance / most_odds), 6)


class _Batch(NamedTuple):
    """Papers with the same number of labels, as sources see them that have not learnt them."""

    rows: Ints
    labels: Ints  # (papers, labels)
    candidates: Shortlisted
    # (papers, labels, choices, signals): each label, and then its decoys.
    choices: Floats
    is_choice: Bools  # a decoy is none if the paper has that category


def check_size(works: int) -> None:
    if works < _MIN_WORKS:
        raise ConflictError(
            f"Each record is judged by the others, which takes {_MIN_WORKS} labelled ones with "
            f"different titles. There are only {works}. Ingest more catalogued records."
        )


def find(task: Task) -> dict[int, Doubt]:
    """Returns the doubts about the labelled rows."""
    works = works_of(task)
    check_size(size := int(works.max()) + 1)
    count = next(count for least, count in _FOLDS if len(task.labelled) >= least)
    # Editions share a fold, or each would vouch for the other's mistakes.
    fold_of = (np.random.default_rng(task.seed).permutation(size) % count)[works[task.labelled]]
    with task.progress.part(0.1, "indexing the names and the papers"):
        other_works = OtherWorks.fit(task, works)
    with task.progress.part(0.78, "judging each record by the others"):
        folds = [
            _described(task, other_works, fold_of == number)
            for number in task.progress.over(range(count))
        ]
    doubts: dict[int, Doubt] = {}
    judged_by = size - size // count
    with task.progress.part(0.05, "weighing the doubts"):
        for fold in task.progress.over(folds):
            others = [batch for other in folds if other is not fold for batch in other]
            judge = _Judge.fit(task, others)
            for batch in fold:
                doubts.update(_doubts(task, batch, *judge.chances(batch), judged_by))
    return doubts


@dataclass(frozen=True)
class _OpenShortlist(Shortlist):
    """It keeps the sources' proposals, so that they can describe any category afterwards."""

    proposals: dict[str, Proposal] = field(default_factory=dict)

    def _ask(self, query: Query, *, second_round: bool) -> dict[str, Proposal]:
        asked = super()._ask(query, second_round=second_round)
        self.proposals.update(asked)
        return {name: proposal._replace(signals=lambda _: {}) for name, proposal in asked.items()}


def _described(task: Task, other_works: OtherWorks, is_held: Bools) -> list[_Batch]:
    learnt, held = task.labelled[~is_held], task.labelled[is_held]
    with task.progress.part(0.6):
        hybrid = Hybrid.fit(task, learnt, NoSettings())
    generator, used = np.random.default_rng([task.seed, held[0]]), task.label_matrix.indices
    pools = np.arange(len(task.categories)), np.unique(used), used
    described = []
    with task.progress.part(0.4):
        for rows in task.progress.over(list(_by_label_count(task, held))):
            labels = np.array([task.labels[row] for row in rows])
            decoys = (generator.choice(pool, labels.shape) for pool in pools)
            choices = np.stack([labels, *decoys], axis=2)
            described.append(_batch(task, hybrid, other_works, rows, choices))
    return described


def _by_label_count(task: Task, rows: Ints) -> Iterator[Ints]:
    counts = np.diff(task.label_matrix.indptr)[rows]
    for count in np.unique(counts).tolist():
        alike = rows[counts == count]
        yield from (alike[part] for part in batches(len(alike), _LABELS_AT_ONCE // (count + 2) + 1))


def _batch(
    task: Task, hybrid: Hybrid, other_works: OtherWorks, rows: Ints, choices: Ints
) -> _Batch:
    query = Query(task.papers.take(rows.tolist()), hybrid.sources, hybrid.vocabulary)
    shortlist, labels = _OpenShortlist(**vars(hybrid.shortlist)), choices[..., 0]
    proposed, fusion = shortlist(query)
    width = min(proposed.shape[1], _CANDIDATES)
    shown, columns = proposed[:, :width], choices.reshape(len(rows), -1)
    both, signals = np.hstack([shown, columns]), dict[str, Floats]()
    for proposal in shortlist.proposals.values():
        signals |= proposal.signals(both)
    agreement = np.sqrt(fusion["agreement"] * (proposed != NONE))[:, None]
    is_own = both[..., None] == proposed[:, None]
    signals["agreement"] = (agreement * is_own).max(axis=2)
    by_text = Shortlisted.unscored(both, signals, sorted(signals)).compact(both.shape[1])

    # A choice stands beside all the paper's labels but the one in whose place it is.
    places = np.arange(columns.shape[1]) // choices.shape[2]
    beside = places[:, None] != np.arange(labels.shape[1])
    is_label = labels[..., None] == proposed[:, None]
    is_beside = np.repeat(is_label.any(axis=1)[:, None] & ~is_label, choices.shape[2], axis=1)
    context = other_works.signals(rows, columns, labels, beside) | {
        "best label": (agreement * is_beside).max(axis=2),
        "best other": (agreement * ~(is_own[:, width:] | is_beside)).max(axis=2),
        "primary": ((places == 0) & task.policy.has_primary).astype(np.float32),
    }
    in_context = Shortlisted.unscored(columns, context, sorted(context)).signals
    values = np.concatenate([by_text.signals[:, width:], in_context], axis=2, dtype=np.float16)
    is_choice = (choices[..., None] != labels[:, None, None]).all(axis=3)
    is_choice[..., 0] = True
    candidates = replace(by_text, columns=shown, signals=by_text.signals[:, :width].copy())
    return _Batch(rows, labels, candidates, values.reshape(*choices.shape, -1), is_choice)


class _Judge(NamedTuple):
    of_candidates: Ranker
    of_labels: Network
    mean: Floats  # these two of the signals that it reads
    spread: Floats

    @classmethod
    def fit(cls, task: Task, described: Sequence[_Batch]) -> Self:
        step = sum(len(batch.rows) for batch in described) // _MOST_EXAMPLES + 1
        examples = (Examples.of(task, batch.rows, batch.candidates) for batch in described)
        sampled = [Examples._make(values[::step] for values in part) for part in examples]
        ranker = Ranker.fit(described[0].candidates.names, sampled, task.seed)
        signals = np.concatenate(
            [paper for batch in described for paper in batch.choices[::step]], dtype=np.float32
        )
        weights = _WEIGHTS * np.concatenate(
            [paper for batch in described for paper in batch.is_choice[::step]]
        )
        is_decoy = np.arange(len(_WEIGHTS)) > 0

        def gradient(rows: Ints, outputs: Floats) -> Floats:
            return np.asarray(weights[rows] * (expit(outputs[..., 0]) - is_decoy))[..., None]

        steps = int(np.clip(len(signals) // 30, 300, 1500))
        settings = Hyperparameters(hidden=32, steps=steps, batch=256, rate=0.02, decay=50 / steps)
        mean, spread = signals.mean(axis=(0, 1)), signals.std(axis=(0, 1)) + 0.01
        network = Network.fit((signals - mean) / spread, np.zeros(1), gradient, settings, task.seed)
        return cls(ranker, network, mean, spread)

    def chances(self, batch: _Batch) -> tuple[Floats, Floats]:
        """Returns the chance that each label is wrong, and that each candidate was left out."""
        # Either network tells how much likelier the record is with a mistake than without.
        prior, columns = np.log(_ERROR_RATE), batch.candidates.columns
        wrong = self.of_labels((batch.choices[:, :, 0] - self.mean) / self.spread)[..., 0]
        missing = self.of_candidates(batch.candidates.signals)[..., 1]
        is_absent = (columns != NONE) & (columns[..., None] != batch.labels[:, None]).all(axis=2)
        return expit(prior + wrong), expit(prior + missing) * is_absent


def _doubts(
    task: Task, batch: _Batch, wrong: Floats, missing: Floats, judged_by: int
) -> Iterator[tuple[int, Doubt]]:
    def likeliest_first(columns: Ints, chances: Floats) -> dict[str, float]:
        order = np.argsort(-chances, kind="stable")[: np.count_nonzero(chances)]
        return {task.categories[columns[at]].id: round(float(chances[at]), 4) for at in order}

    for place in np.flatnonzero(np.hstack([wrong, missing]).max(axis=1) >= _LEAST_CHANCE):
        labels = likeliest_first(batch.labels[place], wrong[place])
        absent = likeliest_first(batch.candidates.columns[place], missing[place])
        doubted, sure = (
            {tag: chance for tag, chance in chances.items() if chance >= _LEAST_CHANCE}
            for chances in (labels, absent)
        )
        others = [tag for tag in absent if tag not in sure]
        yield int(batch.rows[place]), Doubt(doubted, sure, others[:_ALTERNATIVES], judged_by)
