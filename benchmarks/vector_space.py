"""The four vector-space approaches on Reuters ModHayes, with all 135 topics."""

import numpy as np

from benchmarks import arxiv, harness, reuters
from benchmarks.harness import percent, print_table
from kbq.catalog import knowledge_bases
from kbq.catalog.schemes import versions
from kbq.catalog.schemes.scheme import choose_scheme
from kbq.learning.baselines.vsm import TermSettings
from kbq.learning.methods import METHODS
from kbq.learning.task import Task

AS_PUBLISHED = TermSettings(terms=286, fewest_categories=0.01, most_categories=0.1, presence=1e-9)
APPROACHES = ("direct", "wordnet", "training", "integrated")
RARE = 20  # training stories, at most


def recall_and_precision(assigned: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Macro, then micro. Topics without test stories are left out of the macro averages."""
    right, used = (assigned & truth).sum(axis=0), truth.any(axis=0)
    macro = [(right / np.maximum(of.sum(axis=0), 1))[used].mean() for of in (truth, assigned)]
    return np.array([*macro, right.sum() / truth.sum(), right.sum() / max(assigned.sum(), 1)])


def over_thresholds(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    rules = ((scores >= threshold) & (scores > 0) for threshold in np.linspace(0, 1, 11))
    return np.mean([recall_and_precision(assigned, truth) for assigned in rules], axis=0)


def top(scores: np.ndarray, count: int) -> np.ndarray:
    return ((-scores).argsort(axis=1, kind="stable").argsort(axis=1) < count) & (scores > 0)


def main() -> None:
    options = harness.argument_parser(__doc__).parse_args()
    db = harness.open_database(
        f"sqlite:///{harness.fresh_folder(options.work / 'vector-space')}/kbq.db"
    )
    with db.write() as tx:
        versions.load(tx, None, reuters.all_topics(options.data))
    knowledge_bases.load(db, "wordnet", [options.wordnet], everything=False, language="en")
    with db.read() as tx:
        scheme = choose_scheme(tx, None)
        linked = knowledge_bases.stored_links(tx, scheme)
    column, stories = {c.id: n for n, c in enumerate(scheme.live)}, reuters.stories(options.data)
    train, test = (
        [story.as_paper(set(column)) for story in stories if story.attributes["CGISPLIT"] == side]
        for side in ("TRAINING-SET", "PUBLISHED-TESTSET")
    )
    labels = [[column[topic] for topic in paper["categories"]] for paper in train]
    task = Task(scheme.live, arxiv.documents(train), labels, [None] * len(train), links=linked)
    truth = np.array([[topic in paper["categories"] for topic in column] for paper in test])
    rare = task.label_matrix.sum(axis=0) <= RARE
    print(f"{len(train):,} and {len(test):,} stories; {sum(map(bool, linked))} topics linked;")
    print(f"in the test set: {truth[:, rare].any(0).sum()} rare topics of {truth.any(0).sum()}\n")

    scores = {}
    for name in APPROACHES:
        fitted = METHODS[f"vsm-{name}"].fit(task, task.labelled, AS_PUBLISHED)
        cosines = fitted.score(arxiv.documents(test)).primary
        scores[name] = cosines / cosines.max()
    print_table(
        (
            "Over 11 thresholds",
            "Macro recall",
            "Macro precision",
            "Micro recall",
            "Micro precision",
        ),
        ((name, *map(percent, over_thresholds(one, truth))) for name, one in scores.items()),
    )

    def pair(figures: np.ndarray) -> str:
        return " / ".join(map(percent, figures))

    print_table(
        (
            "Recall / precision",
            "k = 1, micro",
            "k = 2, micro",
            "k = 3, micro",
            "Rare, macro",
            "Frequent, macro",
        ),
        (
            (
                name,
                *(pair(recall_and_precision(top(one, k), truth)[2:]) for k in (1, 2, 3)),
                *(
                    pair(over_thresholds(one[:, some], truth[:, some])[:2])
                    for some in (rare, ~rare)
                ),
            )
            for name, one in scores.items()
        ),
    )


if __name__ == "__main__":
    main()
