"""Joins what the sources propose, and gathers what each of them says of the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.methods.hybrid.credits import Credits
from kbq.learning.methods.hybrid.thesaurus.relations import Relations
from kbq.learning.methods.hybrid.thesaurus.source import Offer, Query, Signals, Source
from kbq.learning.numeric.arrays import Floats, Ints, Sparse
from kbq.learning.numeric.sparse_search import Found, largest, products
from kbq.learning.task import Task


@stored("usage")
@dataclass(frozen=True)
class Usage:
    """How the labelled papers use each category. It proposes none."""

    languages: list[str]
    papers: Floats  # (categories, those languages and then any other)
    company: Floats  # the mean number of labels on a category's papers

    @classmethod
    def fit(cls, task: Task, rows: Ints, labels: Sparse) -> Self:
        languages, marks = task.coverage.labelled, labels.sign()
        places = _language_places(languages, [task.papers.entries[row].language for row in rows])
        papers = marks.T @ np.eye(len(languages) + 1, dtype=np.float32)[places]
        company = (marks.T @ marks.sum(axis=1) + 3) / (papers.sum(axis=1) + 1)
        return cls(languages, papers, company)

    def __call__(self, query: Query) -> Offer:
        own = _language_places(self.languages, [one.language for one in query.documents.entries])

        def signals(columns: Ints) -> Signals:
            papers, alike = self.papers[columns].sum(axis=2), self.papers[columns, own[:, None]]
            return {
                "papers": np.log1p(papers),
                "no papers": (papers == 0).astype(np.float32),
                "papers in language": np.log1p(alike),
                "share in language": (alike + 0.5) / (papers + 1),
                "company": np.log(self.company[columns]),
                "usual language": (own == 0)[:, None].astype(np.float32),
                "text length": np.log1p(np.diff(query.terms.text.indptr))[:, None],
                "title length": np.log1p(np.diff(query.terms.title.indptr))[:, None],
            }

        return Offer([], signals)


@stored("thesaurus-shortlist")
@dataclass(frozen=True)
class Shortlist:
    sources: dict[str, Source]
    trust: dict[str, float]  # in what each proposes
    relations: Relations | None
    credits: Credits | None
    names: Sparse  # (categories, terms), by which candidates are like one another
    length: int = 64
    leaders: int = 10
    rank_offset: float = 4.0

    def __call__(self, query: Query) -> tuple[Ints, Signals]:
        offers = [source(query).times(self.trust[name]) for name, source in self.sources.items()]
        if self.credits:
            record = self.credits(query.documents)
            offers.append(
                Offer(
                    [(largest(record.favourites, self.leaders).items, 1.0)],
                    lambda columns: {
                        f"credit {n}": s for n, s in enumerate(record.signals(columns))
                    },
                )
            )
        fused = self._fused(offers)
        first = largest(fused, self.leaders)
        leaders = Found(first.items, first.scores**2).as_matrix(fused.shape[1])
        if self.relations:
            offers.append(self.relations(leaders))
            fused += self._fused(offers[-1:])
        columns, agreement = largest(fused, self.length)
        signals = {name: one for offer in offers for name, one in offer.signals(columns).items()}
        own = ((columns[:, :, None] == first.items[:, None]) * first.scores[:, None] ** 2).sum(
            axis=2
        )
        alike = products(leaders @ self.names, self.names, columns) - own
        return columns, signals | {
            "agreement": agreement,
            "rank": np.log1p(np.arange(self.length, dtype=np.float32)),
            "like the leaders": np.sqrt(np.maximum(alike, 0)),
        }

    def _fused(self, offers: Sequence[Offer]) -> Sparse:
        """(papers, categories): reciprocal rank fusion (Cormack et al., 2009)."""
        lists = [one for offer in offers for one in offer.lists]
        items = np.hstack([items for items, _ in lists])
        worth = np.hstack([say / (np.arange(i.shape[1]) + self.rank_offset) for i, say in lists])
        fused = Found(items, np.broadcast_to(worth, items.shape)).as_matrix(self.names.shape[0])
        fused.sum_duplicates()
        return fused


def stacked(columns: Ints, signals: Signals) -> Floats:
    """(papers, candidates, signals)"""
    by_signal = np.empty((len(signals), *columns.shape), np.float32)
    for place, name in enumerate(sorted(signals)):
        by_signal[place] = signals[name]
    return np.ascontiguousarray(np.moveaxis(by_signal, 0, 2))


def _language_places(known: Sequence[str], languages: Sequence[str | None]) -> Ints:
    places = {None: 0} | {language: place for place, language in enumerate(known)}
    return np.array([places.get(language, len(known)) for language in languages], np.int64)
