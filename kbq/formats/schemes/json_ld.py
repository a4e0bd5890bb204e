"""JSON-LD that comes in pieces, or without its context: the Library of Congress's, and JSKOS."""

import re
from collections.abc import Iterator
from typing import Any

import orjson

from kbq.errors import InputError
from kbq.formats import json_stream
from kbq.formats.schemes.rdf_graph import NAMESPACES
from kbq.text import Lines

_RECOGNISED_WITHIN = 50_000  # characters
_OWN_CONTEXT = re.compile(r'"@context"\s*:\s*[\[{]')
_REMOTE_CONTEXT = re.compile(r'"@context"\s*:\s*"')
_PREFIXED = re.compile(r'"(madsrdf|skos):\w+"\s*:')
_PREFIXES = {prefix: f"http://{address}" for address, prefix in NAMESPACES.items()}
_IN_LANGUAGES = ("prefLabel", "altLabel", "hiddenLabel", "definition", "scopeNote")
_JSKOS = {
    **_PREFIXES,
    "uri": "@id",
    "type": "@type",
    "deprecated": "owl:deprecated",
    "replacedBy": "dcterms:isReplacedBy",
    "topConcepts": "skos:hasTopConcept",
    "concepts": {"@reverse": "skos:inScheme"},
    **{key: f"skos:{key}" for key in ("notation", "broader", "narrower", "related", "inScheme")},
    **{key: {"@id": f"skos:{key}", "@container": "@language"} for key in _IN_LANGUAGES},
}


def is_jskos(lines: Lines) -> bool:
    head = lines.head[:_RECOGNISED_WITHIN]
    has_keys = re.search(r'"prefLabel"\s*:\s*\{', head) and re.search(r'"uri"\s*:', head)
    return bool(has_keys) and not _OWN_CONTEXT.search(head)


def is_in_pieces(lines: Lines) -> bool:
    return _has_a_line_each(lines) or is_jskos(lines) or _has_usual_prefixes(lines)


def pieces(lines: Lines) -> Iterator[bytes]:
    """Yield each as a document of its own, with the context that its address stands for."""
    jskos, usual = is_jskos(lines), _has_usual_prefixes(lines)
    for number, piece in objects(lines):
        if jskos:
            is_scheme = "topConcepts" in piece or "concepts" in piece
            piece.setdefault("type", "skos:ConceptScheme" if is_scheme else "skos:Concept")
            piece["@context"] = _JSKOS
        elif usual and isinstance(piece.get("@context"), str):
            piece["@context"] = _PREFIXES
        try:
            yield orjson.dumps(piece)
        except orjson.JSONEncodeError as error:
            raise InputError(f"record {number:,} cannot be read: {error}.") from error


def objects(lines: Lines) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the objects of JSON Lines or of a list, each with its number."""
    values = _lines_of(lines) if _has_a_line_each(lines) else json_stream.records(lines)
    for number, value in enumerate(values, 1):
        if not isinstance(value, dict):
            raise InputError(f"record {number:,} is no JSON object. Correct or remove it.")
        yield number, value


def _lines_of(lines: Lines) -> Iterator[Any]:
    for line in lines:
        if not (text := line.strip().lstrip("\ufeff")):
            continue
        lines.refuse_garbled([text])
        try:
            yield orjson.loads(text)
        except orjson.JSONDecodeError as error:
            raise InputError(
                f"line {lines.number:,} is not valid JSON ({error.msg}). Get a whole copy."
            ) from error


def _has_a_line_each(lines: Lines) -> bool:
    return bool(re.match(r"\{[^\r\n]*\}[ \t]*[\r\n]\s*\ufeff?\{", lines.head))


def _has_usual_prefixes(lines: Lines) -> bool:
    head = lines.head[:_RECOGNISED_WITHIN]
    return bool(_REMOTE_CONTEXT.search(head) and _PREFIXED.search(head))
