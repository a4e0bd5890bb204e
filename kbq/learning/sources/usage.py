"""How the labelled papers use each category. This source proposes none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from scipy import sparse

from kbq.learning.artefacts import stored
from kbq.learning.numeric.arrays import Floats, Ints, Sparse, batches
from kbq.learning.shapes import Axes, Between
from kbq.learning.sources.contract import Proposal, Query, Signals, Source, has_many_labels
from kbq.learning.sources.names import Names
from kbq.learning.sources.term_index import TermIndex
from kbq.learning.task import Task


@stored("usage")
@dataclass(frozen=True)
class Usage(Source):
    needs_labels = True

    languages: Annotated[list[str], Axes("languages")]
    # The last is any other language.
    papers: Annotated[Floats, Axes("categories", "languages + 1"), Between(0)]
    mean_labels: Annotated[Floats, Axes("categories"), Between(1e-6)]  # on a category's papers
    # The papers whose text names a category, and those of them that have it.
    named: Annotated[Floats | None, Axes("categories", "2"), Between(0)] = None

    @classmethod
    def fit(cls, task: Task, rows: Ints, earlier: Mapping[str, Source]) -> Self:
        languages, marks = task.coverage.labelled, task.label_matrix[rows]
        places = _language_places(languages, [task.papers.entries[row].language for row in rows])
        papers = marks.T @ np.eye(len(languages) + 1, dtype=np.float32)[places]
        mean_labels, named = (marks.T @ marks.sum(axis=1) + 3) / (papers.sum(axis=1) + 1), None
        if has_many_labels(task):
            naming = task.cached(_named_in_papers)[rows]
            named = np.column_stack([naming.sum(axis=0), naming.multiply(marks).sum(axis=0)])
        return cls(languages, papers, mean_labels, named)

    def propose(self, query: Query) -> Proposal:
        languages = [document.language for document in query.documents.entries]
        own = _language_places(self.languages, languages)

        def signals(columns: Ints) -> Signals:
            papers, alike = self.papers[columns].sum(axis=2), self.papers[columns, own[:, None]]
            return self._naming(columns, papers) | {
                "papers": np.log1p(papers),
                "no papers": (papers == 0).astype(np.float32),
                "papers in language": np.log1p(alike),
                "share in language": (alike + 0.5) / (papers + 1),
                "mean labels": np.log(self.mean_labels[columns]),
                "usual language": (own == 0)[:, None].astype(np.float32),
                "text length": np.log1p(np.diff(query.terms.text.indptr))[:, None],
                "title length": np.log1p(np.diff(query.terms.title.indptr))[:, None],
            }

        return Proposal([], signals)

    def _naming(self, columns: Ints, papers: Floats) -> Signals:
        """Some names, such as "Analysis", stand in many texts that are not about them."""
        if self.named is None:
            return {}
        named, rightly = self.named[columns, 0], self.named[columns, 1]
        return {
            "papers that name it": np.log1p(named),
            "rightly named": np.log((rightly + 0.3) / (named + 2)),
            "its papers name it": (rightly + 0.5) / (papers + 1),
        }


def _named_in_papers(task: Task) -> Sparse:
    names, papers = Names.fit(task, task.labelled, {}), task.cached(TermIndex.fit).papers
    return sparse.vstack([names.named_in(papers[part]) for part in batches(papers.shape[0])], "csr")


def _language_places(known: Sequence[str], languages: Sequence[str | None]) -> Ints:
    places = {None: 0} | {language: place for place, language in enumerate(known)}
    return np.array([places.get(language, len(known)) for language in languages], np.int64)
