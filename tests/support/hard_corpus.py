"""Seeded, synthetic papers that are hard to tag: overlapping, long-tailed and noisy.

Categories come in families of five that share words. A paper has up to three categories, takes
few of its words from them and as many from their neighbours, and is sometimes labelled wrongly.
"""

import csv
import io
import random
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

FAMILY = 5
DIMENSIONS = 12  # of the word vectors
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_ACCENTS = str.maketrans("aeiou", "åéïöü")
_ENDINGS = ("", "", "", "s", "ed", "ing")
_STOP_WORDS = ("the", "of", "and", "with", "for")
# The shares of a paper's words that come from each source. The rest are common to all papers.
_PRIMARY, _FURTHER, _FAMILY, _SIBLING, _STRAY = 0.16, 0.08, 0.12, 0.08, 0.1
_NAMED, _NAMED_IN_PASSING, _MISLABELLED = 0.3, 0.3, 0.05


@dataclass(frozen=True)
class Category:
    id: str
    name: str
    synonym: str
    family: int
    words: list[str]  # the commonest first

    @property
    def description(self):
        return f"Work on {', '.join(self.words[1:4])} and the like."


class HardCorpus:
    """`words` is each category's own vocabulary, and `foreign` the share with accents or in CJK."""

    def __init__(self, categories=40, *, words=12, common=400, foreign=0.0, seed=0):
        self._chance, self._foreign, self._coined = random.Random(seed), foreign, set()
        self._seed = seed
        self.common = self._coin(common)
        self.family_words = [self._coin(words) for _ in range(0, categories, FAMILY)]
        self.categories = [self._category(number, words) for number in range(categories)]
        # The first are the largest, and should not all be of one family.
        self._chance.shuffle(self.categories)
        self._families = [[] for _ in self.family_words]
        for category in self.categories:
            self._families[category.family].append(category)

    def scheme(self):
        table = io.StringIO()
        rows = [(one.id, one.name, one.description, one.synonym) for one in self.categories]
        csv.writer(table).writerows([("id", "name", "description", "synonyms"), *rows])
        return table.getvalue()

    def papers(self, count, prefix="p", *, labelled=True, length=40, tail=1.0, among=None):
        """Of the first `among` categories. Sizes fall as rank ** -tail, so 0 makes them even."""
        chance, allowed = random.Random(f"{self._seed} {prefix}"), self.categories[:among]
        sizes = list(accumulate(rank**-tail for rank in range(1, len(allowed) + 1)))
        ids = {one.id for one in allowed}
        made = []
        for number in range(count):
            primary, other = chance.choices(allowed, cum_weights=sizes, k=2)
            siblings = [one for one in self._families[primary.family] if one.id in ids]
            further = chance.sample([chance.choice(siblings), other], chance.choice([0, 0, 1, 2]))
            words = self._text(chance, primary, further, length)
            first = chance.choice(siblings) if chance.random() < _MISLABELLED else primary
            paper = {
                "id": f"{prefix}-{number:05}",
                "title": " ".join(words[: length // 5]).capitalize(),
                "abstract": " ".join(words[length // 5 :]) + ".",
                "date": f"{2000 + number * 20 // count}-01-15",
            }
            labels = list(dict.fromkeys(one.id for one in (first, *further)))
            made.append(paper | ({"categories": labels} if labelled else {}))
        return made

    def word_vectors(self):
        """A word lies near its category, and a category near its family."""
        chance = np.random.default_rng(self._seed)

        def near(centre, spread):
            return centre + spread * chance.standard_normal(DIMENSIONS)

        families = [near(0, 1) for _ in self.family_words]
        vectors = {word: near(0, 1) for word in self.common}
        for centre, words in zip(families, self.family_words, strict=True):
            vectors |= {word: near(centre, 0.5) for word in words}
        for one in self.categories:
            centre = near(families[one.family], 1)
            words = (one.name.split()[0].lower(), one.synonym, *one.words)
            vectors |= {word: near(centre, 0.5) for word in words}
        return vectors

    def word2vec_file(self):
        """For `kbq embed --from`, which is far quicker than learning the vectors."""
        vectors = self.word_vectors().items()
        lines = [" ".join([word, *(f"{x:.2f}" for x in vector)]) for word, vector in vectors]
        return f"{len(lines)} {DIMENSIONS}\n" + "\n".join(lines) + "\n"

    def _text(self, chance, primary, further, length):
        sibling = chance.choice(self._families[primary.family])
        stray = chance.choice(self.categories)
        sources = [
            (primary.words, _PRIMARY),
            *((one.words, _FURTHER) for one in further),
            (self.family_words[primary.family], _FAMILY),
            (sibling.words, _SIBLING),
            (stray.words, _STRAY),
        ]
        sources.append((self.common, 1 - sum(share for _, share in sources)))
        drawn = chance.choices(*zip(*sources, strict=True), k=length)
        words = [_inflected(chance, some[int(len(some) * chance.random() ** 2)]) for some in drawn]
        mentions = [(one, _NAMED) for one in (primary, *further)] + [(stray, _NAMED_IN_PASSING)]
        names = [
            chance.choice([one.name, one.name, one.synonym]).lower()
            for one, share in mentions
            if chance.random() < share
        ]
        for extra in (*names, *chance.choices(_STOP_WORDS, k=length // 8)):
            words.insert(chance.randrange(len(words) + 1), extra)
        return words

    def _category(self, number, words):
        family, (name, synonym) = number // FAMILY, self._coin(2)
        if number % 2:  # such names overlap, as a thesaurus's do
            name = f"{name} {self.family_words[family][0]}"
        return Category(f"c{number:04}", name.capitalize(), synonym, family, self._coin(words))

    def _coin(self, count):
        chance, words = self._chance, []
        while len(words) < count:
            word = plain = "".join(chance.choices(_SYLLABLES, k=3)) + chance.choice("kmpx")
            kind = chance.random()
            if kind < self._foreign / 4:
                word = plain = "".join(chr(0x4E00 + chance.randrange(2000)) for _ in range(2))
            elif kind < self._foreign:
                word = plain[:4].translate(_ACCENTS) + plain[4:]
            if plain not in self._coined:
                self._coined.add(plain)
                words.append(word)
        return words


def _inflected(chance, word):
    return word + chance.choice(_ENDINGS) if word[-1].isascii() else word
