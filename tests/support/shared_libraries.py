"""Libraries that a module trains once, and that its tests read or copy."""

import sqlite3
from contextlib import closing

from tests.support import corpus
from tests.support.library import Library


def new_library(folder):
    folder.mkdir(exist_ok=True)
    return Library(folder, f"sqlite:///{folder}/kbq.db")


def copy_of(library, folder):
    copy = new_library(folder)
    with (
        closing(sqlite3.connect(library.folder / "kbq.db")) as source,
        closing(sqlite3.connect(folder / "kbq.db")) as target,
    ):
        source.backup(target)
    return copy


def in_english(papers):
    """A detector would guess at coined words."""
    return [paper | {"language": "en"} for paper in papers]


def add_as_new(library, papers):
    """Tags unlabelled copies in the collection "new". Each id gets "new-" in front."""
    copies = [paper | {"id": f"new-{paper['id']}"} for paper in papers]
    library.ingest(in_english(copies), "--collection", "new", "--no-labels")
    library.run("classify", "--collection", "new")


def hard_library(folder, hard, train, test, *options):
    return with_hard_corpus(new_library(folder), hard, train, test, *options)


def with_hard_corpus(library, hard, train, test, *options):
    """With word vectors, and the papers in the collections "train" and "test"."""
    library.load_scheme(hard.scheme(), *options)
    library.ingest(in_english(train), "--collection", "train")
    library.ingest(in_english(test), "--collection", "test")
    library.run("embed", "--from", library.write("vectors.txt", hard.word2vec_file()))
    return library


def prepared(library):
    """A model with a target, and a backlog of clear and of doubtful papers."""
    library.load_scheme()
    known = corpus.papers(120, "train") + corpus.doubtful(90, "known", labelled=True)
    library.ingest(known, "--collection", "train")
    backlog = corpus.papers(30, "clear", labelled=False) + corpus.doubtful(12, "unclear")
    library.ingest(backlog, "--collection", "backlog")
    library.train("--method", "tfidf-svm", "--precision", 0.95)
    library.run("classify")
    return library


def sheet(library, *options):
    return library.review_sheet("--collection", "backlog", *options)
