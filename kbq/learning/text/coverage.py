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
class Coverage:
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
    ) -> "Coverage":
        taught = labelled.usual_languages()
        usual = list(dict.fromkeys([*taught, *papers.usual_languages()]))
        stated, words, plain_words = Counter[str](), set[str](), set[str]()
        for category, its_links in zip(categories, links, strict=True):
            labels = category.all_labels()
            linked = (one for link in its_links for one in link.entity.labels)
            stated.update({one.language for one in (*labels, *linked)})
            words.update(one.text.rpartition(" ")[2].casefold() for one in labels)
            if not language:
                texts = [one.text for one in labels if not one.language]
                plain_words.update(split_words(" ".join(texts and [*texts, category.description])))
        unstated = [language] if language else _fitting(plain_words, papers, usual)
        least = _LEAST_NAMED_SHARE * len(categories)
        frequent = sorted((-n, one) for one, n in stated.items() if one and n >= least)
        named = [one for _, one in frequent]
        named = list(dict.fromkeys([*unstated * (stated[""] > 0), *named]))
        further = [one for one in named if one not in usual][:_MOST_WITHOUT_PAPERS]
        analyser = Analyser.of([*usual, *further], words)
        return cls(analyser, taught, [one for one in named if one in analyser.languages], unstated)

    @property
    def languages(self) -> list[str]:
        return list(dict.fromkeys([*self.labelled, *self.named]))


def _fitting(words: Collection[str], papers: Documents, languages: Sequence[str]) -> list[str]:
    """The languages whose papers use these words, or else the first.

    Names are too short for a detector.
    """
    overlaps = {}
    for language in languages:
        sample = islice(
            (one for one in papers.entries if one.language == language), _SAMPLED_PAPERS
        )
        used = {word for one in sample for word in split_words(f"{one.title} {one.body[:2000]}")}
        overlaps[language] = sum(len(word) > 3 and word in words for word in used)
    least = max(_LEAST_OVERLAP * max(overlaps.values(), default=0), _LEAST_SHARED_WORDS)
    return [one for one in languages if overlaps[one] >= least] or [*languages, "en"][:1]
