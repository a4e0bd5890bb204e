"""What is known about each category before any paper is labelled, as passages of text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kbq.learning.numeric.arrays import Floats, Sparse, unit_rows, unit_sparse_rows
from kbq.learning.text.coverage import LanguageCoverage
from kbq.learning.text.documents import Document, Documents
from kbq.records import Category, Label, Link
from kbq.tokens import affirmations

SCHEME_SOURCE = "scheme"  # the source of a category's own name and description
_ENTITY_CHARACTERS = 20_000
_MAX_ALIASES = 8


@dataclass(frozen=True, slots=True)
class Passage:
    category: int
    source: str
    language: str
    names: list[str]  # the preferred one first
    text: str
    weight: float

    @property
    def name(self) -> str:
        return self.names[0] if self.names else ""


def of_scheme(
    categories: Sequence[Category], links: Sequence[Sequence[Link]], coverage: LanguageCoverage
) -> list[Passage]:
    """One for each language. An entity speaks through its names, its text and its neighbours."""
    by_id = {category.id: category for category in categories}
    passages = []
    for place, category in enumerate(categories):
        parents = [by_id[parent] for parent in category.parents if parent in by_id]
        notes = category.descriptions or {"": category.description}
        own = list(_versions(category.all_labels(), notes, coverage.unstated, coverage))
        for language, names, note in own or [(coverage.unstated[0], [category.name], "")]:
            broader = (parent.name_in(language) for parent in parents)
            text = " ".join([*affirmations(note), *broader])
            passages.append(Passage(place, SCHEME_SOURCE, language, names, text, 1))
        for link in links[place]:
            entity = link.entity
            texts = entity.texts or {"": entity.text}
            for language, names, text in _versions(entity.all_labels(), texts, ["en"], coverage):
                text = ". ".join(filter(None, (text[:_ENTITY_CHARACTERS], *link.neighbours)))
                names = names[: 1 + _MAX_ALIASES]
                passages.append(Passage(place, entity.source, language, names, text, link.score**2))
    return passages


def _versions(
    labels: Sequence[Label],
    texts: Mapping[str, str],
    unstated: Sequence[str],
    coverage: LanguageCoverage,
) -> Iterator[tuple[str, list[str], str]]:
    """The language, the names and the text."""
    labels = sorted(labels, key=lambda label: label.kind != "preferred")
    for language in coverage.analyser.languages:
        codes = (language, "") if language in unstated else (language,)
        names = list(dict.fromkeys(label.text for label in labels if label.language in codes))
        text = " ".join(texts[code] for code in codes if texts.get(code))
        if names or text:
            yield language, names, text


def as_documents(passages: Sequence[Passage]) -> Documents:
    return Documents(
        [
            Document(passage.name, ". ".join([*passage.names[1:], passage.text]), passage.language)
            for passage in passages
        ]
    )


def passage_weights(passages: Sequence[Passage], source: str | None = None) -> Sparse:
    """(categories, passages): each category's weighted mean, over one source or all.

    A category's entities together count no more than twice its own words.
    """
    owners = np.array([passage.category for passage in passages])
    weights = np.array(
        [passage.weight * (source in (None, passage.source)) for passage in passages]
    )
    linked = np.array([passage.source != SCHEME_SOURCE for passage in passages])
    total = np.bincount(owners, weights * linked)[owners]
    weights = np.where(linked, weights * 2 / np.maximum(total, 2), weights).astype(np.float32)
    return sparse.csr_array((weights, (owners, np.arange(len(passages)))))


def term_profiles(passages: Sequence[Passage], rows: Sparse, source: str | None = None) -> Sparse:
    return unit_sparse_rows(sparse.csr_array(passage_weights(passages, source) @ rows))


def vector_profiles(passages: Sequence[Passage], rows: Floats) -> Floats:
    return unit_rows(passage_weights(passages) @ rows)
