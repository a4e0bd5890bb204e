"""The languages that a model has something to go on in."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice

from kbq.learning.text.analyser import Analyser
from kbq.learning.text.documents import Documents
from kbq.records import Category, Link
from kbq.tokens import split_words

# Some thesauri have forty languages, and each costs as much as the first.
_MOST_WITHOUT_PAPERS = 8
_LEAST_NAMED_SHARE = 0.05  # of the categories, for a language's names to count
_SAMPLED_PAPERS = 300
_LEAST_OVERLAP = 0.4  # of the best language's
_LEAST_SHARED_WORDS = 3  # fewer may be loans or chance


@dataclass(frozen=True)
class LanguageCoverage:
    analyser: Analyser
    labelled: list[str]  # the languages of the labelled papers
    named: list[str]  # those of the categories' and their entities' names
    unstated: list[str]  # those that a name is taken to be in, if it does not say

    @classmethod
    def of(
        cls,
        categories: Sequence[Category],
        links: Sequence[Sequence[Link]],
        language: str | None,
        papers: Documents,
        labelled: Documents,
    ) -> "LanguageCoverage":
        taught = labelled.usual_languages()
        usual = list(dict.fromkeys([*taught, *papers.usual_languages()]))
        stated, words, plain_words = Counter[str](), set[str](), set[str]()
        for category, its_links in zip(categories, links, strict=True):
            labels = category.all_labels()
            linked = (label for link in its_links for label in link.entity.labels)
            stated.update({label.language for label in (*labels, *linked)})
            words.update(label.text.rpartition(" ")[2].casefold() for label in labels)
            if not language:
                texts = [label.text for label in labels if not label.language]
                plain_words.update(split_words(" ".join(texts and [*texts, category.description])))
        unstated = [language] if language else _likely_languages(plain_words, papers, usual)
        least = _LEAST_NAMED_SHARE * len(categories)
        frequent = sorted((-n, code) for code, n in stated.items() if code and n >= least)
        named = [code for _, code in frequent]
        named = list(dict.fromkeys([*(unstated if stated[""] else ()), *named]))
        further = [code for code in named if code not in usual][:_MOST_WITHOUT_PAPERS]
        analyser = Analyser.of([*usual, *further], words)
        return cls(
            analyser, taught, [code for code in named if code in analyser.languages], unstated
        )

    @property
    def languages(self) -> list[str]:
        return list(dict.fromkeys([*self.labelled, *self.named]))


def _likely_languages(
    words: Collection[str], papers: Documents, languages: Sequence[str]
) -> list[str]:
    """The languages whose papers use these words, or else the first.

    Names are too short for a detector.
    """
    overlaps = {}
    for language in languages:
        sample = islice(
            (paper for paper in papers.entries if paper.language == language), _SAMPLED_PAPERS
        )
        used = {
            word for paper in sample for word in split_words(f"{paper.title} {paper.body[:2000]}")
        }
        overlaps[language] = sum(len(word) > 3 and word in words for word in used)
    least = max(_LEAST_OVERLAP * max(overlaps.values(), default=0), _LEAST_SHARED_WORDS)
    return [code for code in languages if overlaps[code] >= least] or [*languages, "en"][:1]
