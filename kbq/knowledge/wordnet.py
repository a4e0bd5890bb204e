"""WordNet 3 database files, as wndb(5) describes them."""

import re
from collections.abc import Iterator
from pathlib import Path

from kbq.errors import InputError
from kbq.knowledge import files
from kbq.knowledge.entities import Wanted, with_neighbours
from kbq.records import Entity
from kbq.text import clean

SOURCE = "wordnet"
_FILES = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
_RELATIONS = {
    "@": "hypernym",
    "@i": "hypernym",
    "~": "hyponym",
    "#m": "holonym",
    "#s": "holonym",
    "#p": "holonym",
    "%m": "meronym",
    "%s": "meronym",
    "%p": "meronym",
    ";c": "topic",
    "-c": "topic member",
    "+": "derivation",
    "&": "similar",
    "\\": "pertainym",
}
_POSITION_MARKER = re.compile(r"\([a-z]+\)$")
_VERSION = re.compile(rb"WordNet (\d\.\d)")


def read(path: Path, wanted: Wanted) -> Iterator[Entity]:
    """A synset's id is its first word, part of speech and sense number, such as corn.n.01."""
    folder = next(
        (folder for folder in (path, path / "dict") if (folder / "data.noun").is_file()), None
    )
    if folder is None:
        raise InputError("this is not a folder with data.noun. Debian's is /usr/share/wordnet.")
    parts = [part for part, name in _FILES.items() if (folder / f"data.{name}").is_file()]
    senses = {(lemma, part): offsets for part in parts for lemma, offsets in _index(folder, part)}
    records = {
        (line[:8], part): (number, line)
        for part in parts
        for number, line in _lines(folder, "data", part)
    }
    for (lemma, part), offsets in senses.items():
        if any((offset, part) not in records for offset in offsets):
            raise InputError(f'data.{_FILES[part]} lacks "{lemma}". It may be cut off.')
    stated = _VERSION.search(files.head_of(folder / "data.noun"))
    revision = stated[1].decode() if stated else None

    def sense(word: str, part: str, offset: str) -> str:
        lemma = _POSITION_MARKER.sub("", word).lower()
        return f"{lemma}.{part}.{senses[lemma, part].index(offset) + 1:02}"

    def synset_id(offset: str, part: str) -> str:
        return sense(records[offset, part][1].split(maxsplit=5)[4], part, offset)

    def synset(offset: str, part: str, line: str) -> Entity:
        head, _, gloss = line.partition("|")
        fields = head.split()
        end = 4 + 2 * int(fields[3], 16)
        words, pointers = fields[4:end:2], fields[end + 1 : end + 1 + 4 * int(fields[end])]
        names = [clean(_POSITION_MARKER.sub("", word).replace("_", " ")) for word in words]
        targets = zip(pointers[::4], pointers[1::4], pointers[2::4], strict=True)
        return Entity(
            SOURCE,
            sense(words[0], part, offset),
            names[0],
            aliases=tuple(names[1:]),
            text=clean(gloss),
            identifiers=(*(sense(word, part, offset) for word in words[1:]), f"{offset}-{part}"),
            relations=tuple(
                (_RELATIONS[symbol], synset_id(target, kind.replace("s", "a")))
                for symbol, target, kind in targets
                if symbol in _RELATIONS and kind.replace("s", "a") in parts
            ),
            revision=revision,
        )

    synsets = []
    for (offset, part), (number, line) in records.items():
        try:
            synsets.append(synset(offset, part, line))
        except (ValueError, LookupError) as error:
            raise InputError(
                f"data.{_FILES[part]}, line {number:,}, is malformed or disagrees with its index."
            ) from error
    return with_neighbours(lambda: iter(synsets), wanted)


def _index(folder: Path, part: str) -> Iterator[tuple[str, list[str]]]:
    """Return each word's synsets, its commonest sense first."""
    for number, line in _lines(folder, "index", part):
        fields = line.split()
        if len(fields) < 7 or not fields[2].isdecimal():
            raise InputError(f"index.{_FILES[part]}, line {number:,}, is malformed.")
        yield fields[0], fields[-int(fields[2]) :]


def _lines(folder: Path, kind: str, part: str) -> Iterator[tuple[int, str]]:
    path = folder / f"{kind}.{_FILES[part]}"
    if not path.is_file():
        raise InputError(f"{path.name} is missing.")
    with path.open(encoding="utf-8", errors="replace") as lines:
        # The licence at the top is indented.
        yield from ((number, line) for number, line in enumerate(lines, 1) if not line[0].isspace())
