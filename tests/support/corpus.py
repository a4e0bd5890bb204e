"""Seeded, synthetic papers whose words give their category away."""

import json
import random

TOPICS = {
    "astro": "galaxy star planet telescope orbit comet nebula cosmic solar eclipse",
    "bio": "cell gene protein enzyme tissue organism bacteria membrane virus mutation",
    "law": "court judge statute contract verdict lawyer appeal trial plaintiff tort",
}
_COMMON = "study result method approach analysis evidence question report review model"

SCHEME = """id,name,description,synonyms
astro,Astronomy,"Stars, planets and galaxies, as seen by telescope.",astrophysics
bio,Biology,"Cells, genes and proteins of living organisms.",life science
law,Law,"Courts, judges, statutes and contracts.",jurisprudence
"""


def papers(count, prefix="p", topics=tuple(TOPICS), labelled=True):
    chance = random.Random(prefix)
    made = []
    for number in range(count):
        topic = topics[number % len(topics)]
        words = chance.choices(TOPICS[topic].split(), k=14) + chance.choices(_COMMON.split(), k=8)
        chance.shuffle(words)
        paper = {
            "id": f"{prefix}-{number:05}",
            "title": " ".join(words[:4]).capitalize(),
            "abstract": " ".join(words[4:]) + ".",
            "date": f"{2000 + number * 20 // count}-01-15",
        }
        made.append(paper | ({"categories": [topic]} if labelled else {}))
    return made


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def doubtful(count, prefix, labelled=False):
    """Papers with as many words of two topics, of which chance picks the label."""
    chance, made = random.Random(prefix), papers(count, prefix, labelled=False)
    for paper in made:
        pair = chance.sample(sorted(TOPICS), 2)
        words = [word for topic in pair for word in chance.sample(TOPICS[topic].split(), 6)]
        words += chance.choices(_COMMON.split(), k=8)
        chance.shuffle(words)
        paper.update(title="Study and report", abstract=" ".join(words), categories=pair[:labelled])
    return made


def shuffled(labelled):
    chance = random.Random(0)
    return [paper | {"categories": [chance.choice(sorted(TOPICS))]} for paper in labelled]
