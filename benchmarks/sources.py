"""What each source of candidates adds for GND subjects, within TIB-SID's training file."""

from dataclasses import replace

import numpy as np

from benchmarks import harness, tib
from benchmarks.harness import percent, print_table
from kbq.learning.candidates import Shortlisted, values_at
from kbq.learning.encoders.word2vec import Word2Vec
from kbq.learning.hybrid import Hybrid
from kbq.learning.policy.policies import EQUAL
from kbq.learning.progress import Progress
from kbq.learning.ranker import Examples, Ranker
from kbq.learning.task import Task
from kbq.learning.text.documents import Document, Documents
from kbq.records import Category

LEARNT, LESSON, SCORED = 24_000, 3000, 3000  # records
# In the order in which they are added.
GROUPS = {
    "The concepts' labels in the text": ("names", "descriptions", "usage"),
    "+ word vectors": ("meanings", "typical meanings"),
    "+ similar papers": ("neighbours",),
    "+ profiles and linear experts": ("profiles",),
    "+ a space learnt from the labels": ("embedding",),
    "+ concepts that go together": ("relations",),
}


def task_of(subjects: dict[str, str], papers: list[dict]) -> Task:
    documents = Documents([Document(p["title"], p["abstract"], p["language"]) for p in papers])
    encoder = Word2Vec.fit(documents, Progress())
    documents.vectors = np.vstack(list(map(encoder.encode, documents.in_batches())))
    column = {subject: place for place, subject in enumerate(subjects)}
    return Task(
        [Category(*subject) for subject in subjects.items()],
        documents,
        [[column[one] for one in paper["categories"]] for paper in papers],
        [None] * len(papers),
        encoder=encoder,
        policy=EQUAL,
        language="de",
    )


def main() -> None:
    data = harness.argument_parser(__doc__).parse_args().data
    papers = tib.shuffled([one for one in tib.read(data, "train") if one["categories"]])
    papers, rows = papers[: LEARNT + LESSON + SCORED], []
    task = task_of(tib.subjects(data), papers)
    learnt, lesson, scored = np.split(np.arange(len(papers)), [LEARNT, LEARNT + LESSON])
    whole, truth = Hybrid.fit(task, learnt, None), task.label_matrix[scored]
    for place, name in enumerate(GROUPS, 1):
        wanted = {source for group in list(GROUPS.values())[:place] for source in group}
        method = replace(whole, sources={k: s for k, s in whole.sources.items() if k in wanted})
        parts = task.papers.take(lesson.tolist()).in_batches(500)
        seen = Shortlisted.joined(list(map(method.shortlisted, parts)))
        method = method.with_ranker(Ranker.fit(seen.names, [Examples.of(task, lesson, seen)], 0))
        found = method.score(task.papers.take(scored.tolist()))
        best = found.best(5).columns.tolist()
        rankings = [[task.categories[one].id for one in some if one >= 0] for some in best]
        scores = tib.ndcg_of_rankings(papers[-SCORED:], rankings)
        rows.append((name, *scores, percent(values_at(truth, found.columns).sum() / truth.nnz)))
    print_table(("Sources", *tib.NDCG_HEADINGS, "Subjects among the candidates"), rows)


if __name__ == "__main__":
    main()
