"""The arxiv-cs corpus, and a library of it that the benchmarks share."""

import gzip
import json
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.harness import Library, fresh_folder
from kbq.learning.encoders.contract import Encoder
from kbq.learning.text.documents import Document, Documents

WIKIPEDIA = "knowledge/wikipedia/cs-articles.jsonl.gz"


def read(data: Path, part: str) -> list[dict]:
    with gzip.open(data / f"arxiv-cs/{part}.jsonl.gz", "rt") as lines:
        return list(map(json.loads, lines))


def credited(data: Path, papers: Iterable[dict]) -> Iterator[dict]:
    """With their authors, where those are known."""
    authors = {one["id"]: one["authors"] for one in read(data, "authors")}
    return (paper | {"authors": authors.get(paper["id"], [])} for paper in papers)


def write(path: Path, papers: Iterable[dict]) -> Path:
    with path.open("w") as out:
        out.writelines(json.dumps(paper) + "\n" for paper in papers)
    return path


def first_of_each(papers: list[dict], count: int) -> list[dict]:
    seen, chosen = Counter(), []
    for paper in papers:
        seen[paper["categories"][0]] += 1
        if seen[paper["categories"][0]] <= count:
            chosen.append(paper)
    return chosen


def unlabelled_library(data: Path, work: Path, folder: Path, encoders: Iterable[str]) -> Library:
    """A copy in `folder` of the training papers, without labels and with Wikipedia and vectors.

    Vectors take long to make, so they are kept in `work` from one run to the next.
    """
    kept = work.resolve() / "arxiv-vectors/kbq.db"
    library = Library.embedded(kept)
    if not kept.exists():
        fresh_folder(kept.parent)
        library.run("categories", "load", data / "arxiv-cs/categories.csv")
        library.run("kb", "load", "wikipedia", data / WIKIPEDIA)
    library.run("ingest", data / "arxiv-cs/train.jsonl.gz", "--no-labels")
    for encoder in encoders:
        library.run("embed", "--encoder", encoder)
    return Library.embedded(shutil.copyfile(kept, folder / "kbq.db"))


def copies(papers: list[dict], count: int, prefix: str = "") -> Iterator[dict]:
    """`count` papers, repeated under new ids as often as that takes."""
    for number, paper in zip(range(count), cycle(papers)):
        yield paper | {"id": f"{prefix}{number // len(papers)}-{paper['id']}"}


def documents(papers: Sequence[dict]) -> Documents:
    return Documents([Document(one["title"], one["abstract"], "en") for one in papers])


def embedded(encoder: Encoder, papers: Sequence[dict]) -> Documents:
    texts = documents(papers)
    texts.vectors = np.vstack(list(map(encoder.encode, texts.in_batches())))
    return texts
