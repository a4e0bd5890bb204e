"""What is known about each category before any paper is labelled, as passages of text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kbq.learning.encoders.contract import Encoder
from kbq.learning.numeric.arrays import Floats, Sparse, batches, unit_rows, unit_sparse_rows
from kbq.learning.text.documents import Documents
from kbq.learning.text.features import Features
from kbq.records import Category, Link
from kbq.tokens import affirmations

OWN = "scheme"  # the source of a category's own name and description
_ENTITY_CHARACTERS = 20_000
_MAX_ALIASES = 8


@dataclass(frozen=True)
class Passage:
    category: int
    source: str
    name: str
    text: str
    weight: float


def passages_of(categories: Sequence[Category], links: Sequence[Sequence[Link]]) -> list[Passage]:
    """An entity speaks through its names, its text and the names of its neighbours."""
    names = {category.id: category.name for category in categories}
    passages = []
    for place, category in enumerate(categories):
        parents = [names.get(parent, "") for parent in category.parents]
        text = " ".join([*category.synonyms, *affirmations(category.description), *parents])
        passages.append(Passage(place, OWN, category.name, text, 1))
        for link in links[place] if links else ():
            entity = link.entity
            parts = (entity.text[:_ENTITY_CHARACTERS], *entity.aliases[:_MAX_ALIASES])
            text = ". ".join(filter(None, (*parts, *link.neighbours)))
            passages.append(Passage(place, entity.source, entity.name, text, link.score**2))
    return passages


def as_documents(passages: Sequence[Passage]) -> Documents:
    return Documents([one.name for one in passages], [one.text for one in passages])


def term_rows(passages: Sequence[Passage], features: Features) -> Sparse:
    """(passages, features.width)"""
    parts = batches(len(passages), 200)
    return features.transform_all([as_documents(passages[part]).words for part in parts])


def vector_rows(passages: Sequence[Passage], encoder: Encoder) -> Floats:
    """(passages, dimensions)"""
    parts = batches(len(passages), 200)
    return np.vstack([encoder.encode(as_documents(passages[p])) for p in parts], dtype=np.float32)


def blend(passages: Sequence[Passage], source: str | None = None) -> Sparse:
    """(categories, passages): each category's weighted mean, over one source or all.

    A category's entities together count no more than twice its own words.
    """
    owners = np.array([one.category for one in passages])
    weights = np.array([one.weight * (source in (None, one.source)) for one in passages])
    linked = np.array([one.source != OWN for one in passages])
    total = np.bincount(owners, weights * linked)[owners]
    weights = np.where(linked, weights * 2 / np.maximum(total, 2), weights).astype(np.float32)
    return sparse.csr_array((weights, (owners, np.arange(len(passages)))))


def term_profiles(passages: Sequence[Passage], rows: Sparse, source: str | None = None) -> Sparse:
    return unit_sparse_rows(sparse.csr_array(blend(passages, source) @ rows))


def vector_profiles(passages: Sequence[Passage], rows: Floats) -> Floats:
    return unit_rows(blend(passages) @ rows)
