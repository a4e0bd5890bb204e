"""Libraries that a module trains once, and that its tests read or copy."""

import sqlite3
from contextlib import closing

from tests.library import Library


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


def hard_library(folder, corpus, train, test, *options):
    """With word vectors, and the papers in the collections "train" and "test"."""
    library = new_library(folder)
    library.load_scheme(corpus.scheme(), *options)
    library.ingest(in_english(train), "--collection", "train")
    library.ingest(in_english(test), "--collection", "test")
    library.run("embed", "--from", library.write("vectors.txt", corpus.word2vec_file()))
    return library
