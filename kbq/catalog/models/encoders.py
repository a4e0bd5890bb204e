"""New encoders, and papers as the learning code takes them."""

import hashlib
import heapq
import io
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from kbq.catalog.models.documents import ALTERED, documents_of_reduced, with_only
from kbq.catalog.models.stored import load_encoder
from kbq.db import blobs, embeddings, labels, papers
from kbq.db.embeddings import EncoderRow
from kbq.db.engine import Database, Tx
from kbq.db.papers import Condition, Paper
from kbq.errors import ArgumentError, naming_errors
from kbq.knowledge import files
from kbq.learning import artefacts
from kbq.learning.encoders import ENCODERS
from kbq.learning.encoders.contract import VECTOR_TYPE, Encoder
from kbq.learning.encoders.pairs import Pair
from kbq.learning.encoders.pretrained import Description
from kbq.learning.encoders.word2vec import Word2Vec
from kbq.learning.progress import Progress
from kbq.learning.text.documents import Documents
from kbq.records import TEXT_FIELDS

_PRETRAINED_WORDS = 300_000  # such files put the commonest first
_ENOUGH_FOR_QUICK_VECTORS = 800  # labelled papers; with fewer, a model leans on the vectors

Fresh = list[tuple[Paper, bytes]]  # vectors that are not stored yet


def kind_of(tx: Tx, name: str) -> str:
    """A name is a kind's own, one given to a loaded encoder, or "word2vec+" and either."""
    loaded = {row.name: row.kind for row in embeddings.current_encoders(tx).values()}
    kinds = {kind: kind for kind in ENCODERS} | loaded
    partner = name.removeprefix("word2vec+")
    kind = name.removesuffix(partner) + kinds.get(partner, "")
    if kind not in ENCODERS:
        raise ArgumentError(f'"{name}" is not one of {", ".join(kinds)}.', "encoder")
    return kind


def fit(
    db: Database,
    kind: str,
    name: str,
    corpus: Documents,
    progress: Progress,
    outgrown: EncoderRow | None,
) -> Encoder:
    """A pair keeps its pretrained half, or takes it from the library, before it downloads one."""
    chosen = ENCODERS[kind]
    with db.read() as tx:
        partner = embeddings.current_encoders(tx).get(name.partition("+")[2])
        thorough = not labels.at_least(tx, _ENOUGH_FOR_QUICK_VECTORS)
    if chosen is Word2Vec:
        return Word2Vec.fit(corpus, progress, thorough)
    if issubclass(chosen, Pair) and (source := outgrown or partner):
        held = load_encoder(db, source)
        pretrained = held.second if isinstance(held, Pair) else held
        return chosen(Word2Vec.fit(corpus, progress), pretrained)
    return chosen.fit(corpus, progress)


def store(
    tx: Tx, name: str, encoder: Encoder, library_characters: int = 0, series: int | None = None
) -> int:
    return embeddings.add_encoder(
        tx,
        series,
        name=name,
        kind=next(kind for kind, made_by in ENCODERS.items() if type(encoder) is made_by),
        settings=encoder.settings,
        dimensions=encoder.dimensions,
        library_characters=library_characters,
        blob_id=blobs.store(tx, io.BytesIO(artefacts.pack(encoder))),
    )


def read_pretrained(kind: str, path: Path, given: Description | None = None) -> Encoder:
    with naming_errors(str(path)):
        path.stat()
        if kind == "word2vec":
            return Word2Vec.of_words(
                list(islice(files.read_vectors(path), _PRETRAINED_WORDS)), path.name
            )
        return ENCODERS[kind].pretrained(path, given or Description())


def embedded(
    db: Database,
    encoder_id: int | None,
    batch: Sequence[Paper],
    fields: Collection[str] = TEXT_FIELDS,
) -> tuple[Documents, Fresh]:
    """The papers with their vectors: stored ones where they are current, else fresh ones."""
    batch = [with_only(fields, paper) for paper in batch]
    documents = documents_of_reduced(db, batch, fields)
    if encoder_id is None:
        return documents, []
    with db.read() as tx:
        row = embeddings.encoder(tx, encoder_id)
        by_paper = embeddings.current_vectors(tx, encoder_id, batch)
    lacking = [place for place, paper in enumerate(batch) if paper.id not in by_paper]
    fresh: Fresh = []
    if lacking:
        made = load_encoder(db, row).encode(documents.take(lacking) if by_paper else documents)
        fresh = [(batch[at], vector.tobytes()) for at, vector in zip(lacking, made, strict=True)]
        by_paper.update((paper.id, vector) for paper, vector in fresh)
    joined = b"".join(by_paper[paper.id] for paper in batch)
    documents.vectors = np.frombuffer(joined, VECTOR_TYPE).reshape(len(batch), row.dimensions)
    return documents, [made for made in fresh if made[0].content_hash != ALTERED]


def sample(tx: Tx, size: int, *conditions: Condition) -> list[int]:
    """Row ids in a shuffled order that depends on the papers' own ids alone."""
    keyed = (
        (hashlib.blake2b(external_id.encode(), digest_size=8).digest(), paper_id)
        for paper_id, external_id, *_ in papers.keys(tx, papers.in_collection(None), *conditions)
    )
    return [paper_id for _, paper_id in heapq.nsmallest(size, keyed)]
