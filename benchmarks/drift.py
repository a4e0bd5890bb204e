"""Why accuracy changes in the months after training, within the training file of arxiv-cs."""

import csv

import numpy as np

from benchmarks import arxiv, harness
from benchmarks.harness import percent, print_table
from kbq.learning.encoders.word2vec import Word2Vec
from kbq.learning.hybrid import Hybrid
from kbq.learning.progress import Progress
from kbq.learning.task import Task
from kbq.learning.training import train
from kbq.records import Category

MONTHS = ("2026-01", "2026-02", "2026-03", "2026-04", "2026-05")  # after the last one learnt


def main() -> None:
    data = harness.argument_parser(__doc__).parse_args().data
    with (data / "arxiv-cs/categories.csv").open(encoding="utf-8") as table:
        scheme = [Category(r["id"], r["name"], r["description"]) for r in csv.DictReader(table)]
    column = {category.id: place for place, category in enumerate(scheme)}
    papers = arxiv.read(data, "train")
    early = [paper for paper in papers if paper["date"] < MONTHS[0]]
    encoder = Word2Vec.fit(arxiv.documents(early), Progress())
    labels = [[column[one] for one in paper["categories"]] for paper in early]
    dates = [paper["date"] for paper in early]
    task = Task(scheme, arxiv.embedded(encoder, early), labels, dates, encoder=encoder)
    model, rows, first_mix = train(Hybrid, None, task).tagger.method, [], None

    for month in MONTHS:
        later = [paper for paper in papers if paper["date"].startswith(month)]
        truth = np.array([column[paper["categories"][0]] for paper in later])
        documents = arxiv.embedded(encoder, later)
        found = model.score(documents)
        experts = model.sources["experts"]
        matrix = experts.features.transform(documents.words)
        svms = experts.inputs(matrix, documents.embedded).svm_primary.argmax(axis=1)
        said = found.best(1).columns[:, 0]
        mix = (np.bincount(truth, minlength=len(scheme)) + 1) / len(truth)
        first_mix = mix if first_mix is None else first_mix
        reweighted = np.average(said == truth, weights=(first_mix / mix)[truth])
        shares = (np.mean(one == column["cs.AI"]) for one in (truth, said))
        scores = (np.mean(said == truth), np.mean(svms == truth), reweighted, *shares)
        rows.append((month, *map(percent, scores)))
    headings = ("Accuracy", "Its SVMs alone", "At January's mix", "cs.AI, true", "cs.AI, tagged")
    print_table(("Month", *headings), rows)


if __name__ == "__main__":
    main()
