"""Synthetic MARC records with every kind of heading and detail. Their words are model-written."""

import random

from tests.support.catalogues import record
from tests.support.simulated_catalogue import WORDS

_AREAS = {"Alaska": "n-us-ak", "Texas": "n-us-tx", "Ohio": "n-us-oh", "Québec": "n-cn-qu"}
# Each topic's heading, Dewey number and LC class.
_TOPICS = {
    "Music": ("650 _0 $aMusic.", "780.9", "ML160"),
    "Astronomy": ("650 _0 $aStars $x{aspect}.", "523.8", "QB801"),
    "Biology": ("650 _0 $aCells $xResearch $z{place}.", "571.6", "QH581"),
    "Law": ("650 _0 $aCourts $z{place}.", "347.73", "KF8700"),
    "Geology": ("651 _0 $a{place} $vMaps.", "551.1", "QE77"),
    "Finance": ("610 20 $aHarbour Bank. $bBoard $xHistory $y20th century.", "332.1", "HG2461"),
    "Cooking": ("600 10 $aCook, A., $d1900-1980.", "641.5", "TX714"),
    "Sailing": ("650 _0 $aSailing $vHandbooks, manuals, etc.", "797.1", "GV811"),
}
USUAL = tuple(_TOPICS)[:-1]


def records(count, prefix, topics=USUAL, *, catalogued=True, vague=0.3, first=0):
    """A `vague` one has as many words of another topic, so that only its details tell."""
    chance = random.Random(f"{prefix} {first}")
    for number in range(first, first + count):
        topic, place = topics[(number - first) % len(topics)], chance.choice(list(_AREAS))
        other = chance.choice(USUAL) if chance.random() < vague else topic
        words = [word for name in (topic, other) for word in chance.sample(WORDS[name].split(), 6)]
        chance.shuffle(words)
        title, fields = " ".join(words[:4]).capitalize(), _details(chance, topic)
        if chance.random() < 0.5:
            title += f" in {place}"
        else:
            fields.append(f"043 __ $a{_AREAS[place]}")
        if catalogued:
            fields += _subjects(chance, topic, place, is_slip=number % 60 == 59)
        elif number % 3 == 2:  # as a supplier's record has it
            fields.append(f"082 04 $a{_TOPICS[topic][1]} $223")
        fields += [f"008 {f'250101s{2000 + (number - first) * 20 // count}':35}eng d"]
        yield record(f"{prefix}{number}", title, f"520 __ $a{' '.join(words[4:])}.", *fields)


def _details(chance, topic):
    def mostly():
        return list(_TOPICS).index(topic) if chance.random() < 0.7 else chance.randrange(len(USUAL))

    return [
        f"050 _4 $a{list(_TOPICS.values())[mostly()][2]} $b.A{chance.randrange(9)}",
        f"100 1_ $aÅuthor {mostly()}, B.",
        f"264 _1 $aPortland : $bPress {mostly()},",
        f"490 0_ $aSeries {mostly()}",
        *[f"650 _2 $aDescriptor {mostly()}."] * (chance.random() < 0.6),
        *[f"653 __ $a{chance.choice(WORDS[topic].split())}"] * (chance.random() < 0.5),
    ]


def _subjects(chance, topic, place, *, is_slip):
    heading = _TOPICS[
        chance.choice([name for name in USUAL if name != topic]) if is_slip else topic
    ]
    given = [
        heading[0].format(place=place, aspect=chance.choice(("Spectra", "Masses", "Orbits"))),
        f"082 04 $a{_TOPICS[topic][1]} $223",
    ]
    by_machine = ["650 _0 $81\\p $aRobots.", "883 0_ $81\\p $aanother indexer"]
    linked = [f"650 _7 $a{topic} $0(XX-1)f{len(topic)} $2fast"]
    return given + by_machine * (chance.random() < 0.03) + linked * (chance.random() < 0.2)
