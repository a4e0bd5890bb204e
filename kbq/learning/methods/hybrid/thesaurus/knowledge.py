"""What the thesaurus method knows before it looks at a label."""

from dataclasses import dataclass
from typing import Self

from scipy import sparse

from kbq.learning.methods.hybrid.thesaurus import names, relations
from kbq.learning.methods.hybrid.thesaurus.meanings import Meanings
from kbq.learning.methods.hybrid.thesaurus.names import Names
from kbq.learning.methods.hybrid.thesaurus.vocabulary import Vocabulary
from kbq.learning.numeric.arrays import Sparse, unit_sparse_rows
from kbq.learning.numeric.sparse_search import pruned
from kbq.learning.task import Task
from kbq.learning.text.passages import term_profiles

_DESCRIBING_TERMS = 120


@dataclass(frozen=True)
class Knowledge:
    vocabulary: Vocabulary
    papers: Sparse  # (the task's papers, terms), empty if none has labels
    described: Sparse  # (categories, terms)
    names: Names
    meanings: Meanings
    relations: dict[str, Sparse]

    @classmethod
    def fit(cls, task: Task) -> Self:
        name_words = [part.words for part in names.documents_of(task).in_batches(20_000)]
        vocabulary = Vocabulary.fit(task.words, name_words)

        def rows(parts: list[Sparse]) -> Sparse:
            return sparse.vstack(
                [sparse.csr_array((0, len(vocabulary.keys)), dtype="f4"), *parts], "csr"
            )

        task.progress(0.3)
        papers = []
        for words in task.words * bool(len(task.labelled)):
            papers.append(vocabulary.transform(words).weighted)
            task.progress(0.3 + 0.5 * len(papers) / len(task.words))
        named = list(map(vocabulary.transform, name_words))
        passages = rows([vocabulary.transform(words).weighted for words in task.passage_words])
        title, text = rows([one.title for one in named]), rows([one.text for one in named])
        return cls(
            vocabulary,
            rows(papers),
            unit_sparse_rows(pruned(term_profiles(task.passages, passages), _DESCRIBING_TERMS)),
            Names.fit(task, vocabulary, title, text),
            Meanings.fit(task),
            relations.of_scheme(task.categories),
        )
