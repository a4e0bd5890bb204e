"""Freebase: the RDF dump, tables of names and triples, and pretrained entity vectors."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from kbq.errors import InputError
from kbq.knowledge import files, names
from kbq.knowledge.entities import Wanted, in_language, with_neighbours
from kbq.languages import code_of
from kbq.records import BRIDGE, Entity
from kbq.text import CutOffError, clean

SOURCE = "freebase"
# Names and triples come in separate files that need each other, so small ones are kept whole.
_SMALL_TABLE_BYTES = 64 << 20
_MAX_RELATIONS = 100
_NAMESPACE = "<http://rdf.freebase.com/"
_TEXTS = {
    "type.object.name": "name",
    "common.topic.alias": "alias",
    "common.topic.description": "text",
}
_ID = re.compile(r"/(m|g|en)/\S+")
_ESCAPE = re.compile(r"\$([0-9A-F]{4})")
_LITERAL = re.compile(r'"(.*)"(?:@([\w-]+))?')


def read(path: Path, wanted: Wanted) -> Iterator[Entity]:
    head = files.head_of(path)
    if head.startswith(b"<"):
        return with_neighbours(lambda: _read_rdf(path, wanted.language or "en"), wanted)
    if files.has_vectors(head):
        return filter(wanted.entity, _read_vectors(path))
    entities = _read_cross_references(path) if head.startswith(b"{") else _read_table(path)
    return entities if path.stat().st_size < _SMALL_TABLE_BYTES else filter(wanted.entity, entities)


def _read_vectors(path: Path) -> Iterator[Entity]:
    for key, vector in files.read_vectors(path):
        name = _name_in(key.removeprefix("/en/")) if key.startswith("/en/") else ""
        yield Entity(SOURCE, clean(key), name, vector=vector, partial=True)


def _read_table(path: Path) -> Iterator[Entity]:
    """Read lines of id and name, id and description, or subject, predicate and object."""
    for number, line in files.numbered_lines(path):
        cells = list(map(clean, line.split("\t")))
        if not _ID.fullmatch(cells[0]) or len(cells) not in (2, 3):
            raise InputError(
                f"line {number:,}: expected an id such as /m/0mkz, then a name or a predicate "
                "and another id, with tabs between them."
            )
        if len(cells) == 3:
            # Some editions put the predicate last.
            subject, predicate, target = (
                cells[0],
                *sorted(cells[1:], key=lambda cell: bool(_ID.fullmatch(cell))),
            )
            yield Entity(SOURCE, subject, relations=((predicate, target),), partial=True)
            yield Entity(SOURCE, target, relations=((f"~{predicate}", subject),), partial=True)
        elif literal := _LITERAL.fullmatch(cells[1]):
            yield Entity(SOURCE, cells[0], text=literal[1], partial=True)
        else:
            yield Entity(SOURCE, cells[0], _name_in(cells[1]), partial=True)


def _read_cross_references(path: Path) -> Iterator[Entity]:
    """Read FB15k-237's entity2wikidata.json."""
    for mid, facts in files.json_document(path).items():
        if not _ID.fullmatch(mid) or not isinstance(facts, dict):
            raise InputError(f'"{mid[:50]}" is not a Freebase id with an object of facts.')
        bridges = {"wikidata": facts.get("wikidata_id"), "wikipedia": facts.get("wikipedia")}
        yield Entity(
            SOURCE,
            mid,
            clean(facts.get("label") or ""),
            aliases=tuple(map(clean, facts.get("alternatives") or ())),
            text=clean(facts.get("description") or ""),
            relations=tuple(
                (BRIDGE + source, _name_in(names.plain_id(target)))
                for source, target in bridges.items()
                if target
            ),
            partial=True,
        )


def _read_rdf(path: Path, language: str) -> Iterator[Entity]:
    """The dump keeps a subject's triples together."""
    for subject, triples in groupby(_triples(path), lambda triple: triple[0]):
        entity = _topic(_local_id(subject), triples, language)
        if entity.name:
            yield in_language(entity, code_of(language) or "")


def _triples(path: Path) -> Iterator[list[str]]:
    for number, line in files.numbered_lines(path):
        triple = line.removesuffix(".").rstrip().split(maxsplit=2)
        if len(triple) < 3 or not line.endswith(".") or not line.startswith("<"):
            raise CutOffError(number - 1, "the next line is not a whole triple")
        yield triple


def _topic(mid: str, triples: Iterable[list[str]], language: str) -> Entity:
    texts: dict[str, list[str]] = {"name": [], "alias": [], "text": []}
    relations: list[tuple[str, str]] = []
    bridges: list[tuple[str, str]] = []
    for _, predicate, value in triples:
        predicate = predicate.removeprefix(_NAMESPACE).removeprefix("ns/").removesuffix(">")
        if value.startswith(f"{_NAMESPACE}ns/m."):
            if len(relations) < _MAX_RELATIONS:
                relations.append((_local_id(predicate), _local_id(value)))
        elif not (literal := _LITERAL.fullmatch(value)):
            continue
        elif predicate in _TEXTS and literal[2] == language:
            texts[_TEXTS[predicate]].append(clean(_unescaped(literal[1])))
        elif predicate == "key/en" or (
            predicate == "type.object.key" and value.startswith('"/en/')
        ):
            bridges.append((BRIDGE + SOURCE, "/en/" + literal[1].removeprefix("/en/")))
        elif predicate == f"key/wikipedia.{language}_title":
            bridges.append((f"{BRIDGE}wikipedia", _name_in(literal[1])))
    return Entity(
        SOURCE,
        mid,
        next(iter(texts["name"]), ""),
        aliases=tuple(texts["alias"]),
        text=" ".join(texts["text"]),
        identifiers=tuple(key for how, key in bridges if how == BRIDGE + SOURCE),
        relations=(*relations, *bridges),
        partial=True,
    )


def _unescaped(literal: str) -> str:
    """N-Triples escapes characters as Python does."""
    return literal.encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")


def _local_id(uri: str) -> str:
    return "/" + uri.removeprefix(f"{_NAMESPACE}ns/").removesuffix(">").replace(".", "/")


def _name_in(key: str) -> str:
    return clean(_ESCAPE.sub(lambda code: chr(int(code[1], 16)), key).replace("_", " "))
