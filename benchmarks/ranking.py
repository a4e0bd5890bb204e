"""The ranking paper's comparison on arxiv-cs, and its equation 2 as printed. Needs PyTorch."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks import arxiv, harness
from benchmarks.harness import percent, print_table
from kbq.catalog import knowledge_bases
from kbq.catalog.models.stored import load_encoder
from kbq.catalog.schemes.scheme import choose_scheme
from kbq.db import embeddings
from kbq.learning.methods import METHODS
from kbq.learning.task import Task
from kbq.learning.text.documents import Documents
from kbq.learning.text.passages import vector_profiles

SUBSET = 15_000  # what the CNN can afford on one core
ENCODERS = ("word2vec", "doc2vec")
SOURCES = {"Wikipedia": ["wikipedia"], "Freebase": ["freebase"], "both": ["wikipedia", "freebase"]}


def with_method(name: str, task: Task, test: Documents) -> np.ndarray:
    method = METHODS[name]
    return method.fit(task, task.labelled, method.Settings()).score(test).best(1).columns[:, 0]


def primaries(task: Task) -> np.ndarray:
    return np.array([labels[0] for labels in task.labels])


def equation_2(task: Task, test: Documents, truth: np.ndarray) -> list[list[str]]:
    """Logistic regression on the two vectors end to end, with one wrong pair for each right one."""
    chance, size = np.random.default_rng(0), len(task.categories)
    entities = vector_profiles(task.passages, task.passage_vectors)
    wrong = (primaries(task) + chance.integers(1, size, len(task.labels))) % size
    pairs = np.vstack(
        [np.hstack([task.papers.embedded, entities[c]]) for c in (primaries(task), wrong)]
    )
    model = LogisticRegression(max_iter=300).fit(pairs, np.repeat([1, 0], len(wrong)))
    of_paper, of_entity = np.split(model.coef_[0], 2)
    scores = (test.embedded @ of_paper)[:, None] + entities @ of_entity + model.intercept_
    positive, rows = scores > 0, np.arange(len(truth))
    picked = (chance.random(scores.shape) * positive).argmax(axis=1)
    ways = {
        "The highest score is right": scores.argmax(axis=1) == truth,
        "A random pick among the positives is right": (picked == truth) & positive.any(axis=1),
        f"The right one is among the positives ({positive.sum(1).mean():.1f} a paper)": positive[
            rows, truth
        ],
    }
    return [[way, percent(right.mean())] for way, right in ways.items()]


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--no-cnn", action="store_true", help="then it needs no PyTorch")
    options = parser.parse_args()
    data, folder = options.data, harness.fresh_folder(options.work / "ranking")
    library = arxiv.unlabelled_library(data, options.work, folder, ENCODERS)
    library.run("kb", "load", "freebase", data / "knowledge/freebase")
    db = harness.open_database(library.database_url)
    with db.read() as tx:
        scheme, rows = choose_scheme(tx, None), embeddings.current_encoders(tx)
        linked = {
            name: knowledge_bases.stored_links(tx, scheme, sources)
            for name, sources in SOURCES.items()
        }
    print(
        f"Freebase covers {sum(map(bool, linked['Freebase']))} of {len(scheme.live)} categories.\n"
    )
    fitted = {kind: load_encoder(db, rows[kind]) for kind in ENCODERS}
    train, test = arxiv.read(data, "train"), arxiv.read(data, "test")
    column = {category.id: place for place, category in enumerate(scheme.live)}
    truth = np.array([column[paper["categories"][0]] for paper in test])
    tests = {kind: arxiv.embedded(encoder, test) for kind, encoder in fitted.items()}

    def task_of(papers: list[dict], kind: str) -> Task:
        labels = [[column[one] for one in paper["categories"]] for paper in papers]
        documents = arxiv.embedded(fitted[kind], papers)
        return Task(scheme.live, documents, labels, [None] * len(papers), encoder=fitted[kind])

    table: dict[str, list[str]] = {}
    for papers in (train[:SUBSET], arxiv.first_of_each(train, 5)):
        tasks = {kind: task_of(papers, kind) for kind in ENCODERS}
        plain, new = tasks["word2vec"], tests["word2vec"]
        systems: dict[str, Callable[[], np.ndarray]] = {
            "TF-IDF + SVM": partial(with_method, "tfidf-svm", plain, new)
        }
        for kind, task in tasks.items():
            systems[f"{kind}, no knowledge"] = partial(
                with_method, "embedding-lr", task, tests[kind]
            )
            for name, its_links in linked.items():
                informed = replace(task, links=its_links)
                systems[f"{kind}, {name}"] = partial(with_method, "kb-rank", informed, tests[kind])
        for padding in () if options.no_cnn else ("average", "maximum"):
            from benchmarks import cnn

            arguments = (plain.encoder, plain.papers, primaries(plain), new, padding)
            systems[f"CNN, {padding} padding"] = partial(cnn.predict, *arguments)
        for name, system in systems.items():
            started = time.process_time()
            accuracy = (system() == truth).mean()
            table.setdefault(name, []).extend(
                (percent(accuracy), f"{time.process_time() - started:.0f}")
            )
        if len(papers) == SUBSET:
            as_printed = equation_2(replace(plain, links=linked["Wikipedia"]), new, truth)
            print_table(("Equation 2 as printed", "Accuracy"), as_printed)
    headings = ("System", f"{SUBSET:,} papers", "CPU s", "5 per category", "CPU s")
    print_table(headings, ((name, *cells) for name, cells in table.items()))

    library.run("ingest", data / "arxiv-cs/train.jsonl.gz")
    options = ("--method", "kb-rank", "--kb", "wikipedia", "--encoder")
    models = {kind: library.ask("train", *options, kind)["model"] for kind in ENCODERS}
    library.run("ingest", data / "arxiv-cs/test.jsonl.gz", "--collection", "test")
    for kind, model in models.items():
        accuracy = library.ask("evaluate", "--collection", "test", "--model", model)["accuracy"]
        print(f"kb-rank with {kind} and Wikipedia, on all labels: {percent(accuracy)}")


if __name__ == "__main__":
    main()
