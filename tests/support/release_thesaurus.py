"""A synthetic thesaurus in English and German, with papers. Its words are model-written.

Its many concepts are made of few words, and its papers of fewer, which keeps the models small.
"""

import csv
import io
import random
from itertools import product
from typing import NamedTuple

import numpy as np

from tests.support.corpus import as_lines
from tests.support.hard_corpus import DIMENSIONS

LANGUAGES = ("en", "de")
_URI = "https://thesaurus.example/"


def _pairs(text):
    return [dict(zip(LANGUAGES, pair.split("/"), strict=True)) for pair in text.split()]


_THINGS = _pairs(
    "wind/wind coal/kohle oil/öl wood/holz salt/salz wine/wein milk/milch steel/stahl "
    "glass/glas paper/papier sugar/zucker"
)
_ASPECTS = _pairs(
    "law/recht price/preis tax/zoll market/markt trade/handel export/ausfuhr storage/lager "
    "quality/güte policy/politik industry/gewerbe"
)
_PLACES = _pairs(
    "coast/küste city/stadt alps/alpen island/insel valley/tal village/dorf harbour/hafen "
    "desert/wüste forest/wald"
)
_FILLERS = _pairs("data/daten case/fall model/modell risk/risiko plan/plan")
_STOP_WORDS = {"en": ["the", "of", "and"], "de": ["der", "und", "für"]}
_ENDINGS = {"en": "s", "de": "en"}
_FINNISH = {"wind": "tuuli", "coal": "hiili", "oil": "öljy", "wood": "puu"}
_WITH_PAPERS = 3  # of the things, the aspects and the places


class Concept(NamedTuple):
    thing: int
    aspect: int | None = None
    place: int | None = None

    @property
    def id(self):
        return "t" + "-".join(str(part) for part in self if part is not None)

    def name(self, language):
        """In German a compound. A place stands in brackets."""
        name = _THINGS[self.thing][language]
        if self.aspect is not None:
            name += " " * (language == "en") + _ASPECTS[self.aspect][language]
        if self.place is not None:
            name += f" ({_PLACES[self.place][language]})"
        return name.capitalize()


def scheme():
    things, aspects, places = (range(len(some)) for some in (_THINGS, _ASPECTS, _PLACES))
    rows = [{"id": "goods", "name_en": "Goods", "name_de": "Waren", "grouping": "yes"}]
    for parts in (product(things), product(things, aspects), product(things, aspects, places)):
        rows += (_row(Concept(*one)) for one in parts)
    table = io.StringIO()
    writer = csv.DictWriter(table, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows(rows)
    return table.getvalue()


def _row(concept):
    row = {"id": concept.id} | {f"name_{one}": concept.name(one) for one in LANGUAGES}
    if concept.place is not None:
        return row | {"parent": concept._replace(place=None).id}
    row |= {"uri": _URI + concept.id, "notation": concept.id[1:].replace("-", ".")}
    thing = _THINGS[concept.thing]
    if concept.aspect is None:
        return row | {
            "parent": "goods",
            "hidden_de": thing["de"] + "e",
            "description_en": f"Plans and data on {thing['en']}, but not its price.",
            "exact_match": f"http://www.wikidata.org/entity/Q{concept.thing + 1}",
        }
    return row | {
        "parent": Concept(concept.thing).id,
        "synonyms_en": f"{_ASPECTS[concept.aspect]['en']} of {thing['en']}",
        "related": concept._replace(aspect=(concept.aspect + 5) % len(_ASPECTS)).id,
    }


def wikidata_file():
    """It gives some concepts a name in a third language."""

    def item(number, names):
        names = names | ({"fi": _FINNISH[names["en"]]} if names["en"] in _FINNISH else {})
        return {
            "id": f"Q{number}",
            "labels": {code: {"value": name} for code, name in names.items()},
            "descriptions": {code: {"value": _FILLERS[number % 5][code]} for code in LANGUAGES},
        }

    return as_lines(item(number, names) for number, names in enumerate(_THINGS, 1))


def word_vectors():
    """A word lies near its translation."""
    chance, vectors = np.random.default_rng(1), {}
    for pair in (*_THINGS, *_ASPECTS, *_PLACES, *_FILLERS):
        centre = chance.standard_normal(DIMENSIONS)
        for word in (*pair.values(), _FINNISH.get(pair["en"], pair["en"])):
            vectors[word] = centre + 0.3 * chance.standard_normal(DIMENSIONS)
    return vectors


def papers(count, prefix, *, labelled=True, among=_WITH_PAPERS):
    """A third are in German and labelled less well, and some come in both languages."""
    chance, made = random.Random(prefix), []

    def part():
        return int(among * chance.random() ** 1.5)

    for number in range(count):
        first, second = Concept(part(), part()), Concept(part(), part())
        narrow = first._replace(place=part())
        subjects = [narrow if number % 4 == 0 else first, *[second] * (number % 2)]
        language = LANGUAGES[number % 3 == 0]
        paper = {
            "id": f"{prefix}-{number:03}",
            "language": language,
            "date": f"{2000 + number * 20 // count}-03-01",
            "authors": [f"Author {first.thing}{chance.randrange(3)}", f"Author {part()}{part()}"],
            "source": f"Series {chance.choice([first.aspect, part()])}",
        }
        for code in LANGUAGES if number % 7 == 0 else [language]:
            title, abstract = _texts(chance, subjects, Concept(part(), part()), code)
            suffix = "" if code == language else f"_{code}"
            paper |= {f"title{suffix}": title, f"abstract{suffix}": abstract}
        if number % 11 == 0:
            paper["full_text"] = f"{second.name(language)}. {paper['abstract']}"
        if chance.random() < (0.3 if language == "de" else 0.05):
            subjects[0] = Concept(part(), part())
        subjects += [Concept(first.thing)] * (chance.random() < 0.4)
        made.append(paper | {"categories": list(dict.fromkeys(s.id for s in subjects)) * labelled})
    return made


def _texts(chance, subjects, stray, language):
    def mention(concept):
        plain = concept._replace(place=None).name(language).lower()
        place = [] if concept.place is None else [_PLACES[concept.place][language]]
        return " ".join([plain + _ENDINGS[language] * (chance.random() < 0.3), *place])

    phrases = [mention(one) for one in (*subjects, subjects[0]) if chance.random() < 0.8]
    phrases += [mention(stray)] * (chance.random() < 0.4)
    phrases += [pair[language] for pair in chance.sample(_FILLERS, 3)]
    chance.shuffle(phrases)
    title, *others = phrases
    body = " ".join(f"{chance.choice(_STOP_WORDS[language])} {one}" for one in others)
    return title.capitalize(), body + "."


TEXTS = (
    "The prices of coal and the law on oil in the cities of the coast",
    "Über die Kohlepreise und das Ölrecht in den Städten an der Küste",
    "Die Entwicklung der Windmarktordnung und der Holzzollgesetze",  # labels inside compounds
    "Policies for the storage of sugar in a desert",  # it has no papers
    "Ausfuhr von Stahl und Glas aus den Häfen der Inseln",
    "Tuulen ja hiilen käyttö on kasvanut, mutta öljyn ei",  # known from Wikidata alone
    "Les chevaux et les maladies dans les élevages de la région",
)
