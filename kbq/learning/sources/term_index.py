"""The terms of a large scheme's names and of the papers, which several sources search."""

import re
from dataclasses import dataclass
from typing import Self

from scipy import sparse

from kbq.learning.numeric.arrays import Sparse, unit_sparse_rows
from kbq.learning.numeric.sparse_search import pruned
from kbq.learning.task import Task
from kbq.learning.text.documents import Document, Documents
from kbq.learning.text.passages import term_profiles
from kbq.learning.text.vocabulary import Vocabulary

_DESCRIBING_TERMS = 120
_QUALIFIER = re.compile(r"(?<=\w.)\s*[(<（][^()<>]*[)>）]$")


@dataclass(frozen=True)
class TermIndex:
    vocabulary: Vocabulary
    papers: Sparse  # (the task's papers, terms), empty if none has labels
    descriptions: Sparse  # (categories, terms)
    plain_names: Sparse  # (names, terms)
    qualified_names: Sparse  # likewise, with what stands in brackets

    @classmethod
    def fit(cls, task: Task) -> Self:
        name_words = [part.words for part in _names(task).in_batches(20_000)]
        vocabulary = Vocabulary.fit(task.words, name_words)

        def stacked(parts: list[Sparse]) -> Sparse:
            empty = sparse.csr_array((0, len(vocabulary.keys)), dtype="f4")
            return sparse.vstack([empty, *parts], "csr")

        task.progress(0.3)
        papers = []
        for words in task.words if len(task.labelled) else ():
            papers.append(vocabulary.transform(words).weighted)
            task.progress(0.3 + 0.5 * len(papers) / len(task.words))
        names = list(map(vocabulary.transform, name_words))
        passages = stacked([vocabulary.transform(words).weighted for words in task.passage_words])
        return cls(
            vocabulary,
            stacked(papers),
            unit_sparse_rows(pruned(term_profiles(task.passages, passages), _DESCRIBING_TERMS)),
            stacked([terms.title for terms in names]),
            stacked([terms.text for terms in names]),
        )


def _names(task: Task) -> Documents:
    """A title for each name. What stands in brackets, as in "Kernel (computing)", is its body."""
    entries = []
    for passage in task.passages:
        for name in passage.names:
            plain = _QUALIFIER.sub("", name)
            entries.append(Document(plain, name[len(plain) :], passage.language))
    return Documents(entries, analyser=task.papers.analyser)
