"""A scheme in SKOS, as RDF/XML or Turtle."""

import logging
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

from kbq.errors import InputError
from kbq.records import MAX_ID_LENGTH, Category, match_key
from kbq.text import clean

# Stands in for the file's place, so that a relative id is the same wherever the file lies.
_BASE = "file:///scheme"
_TURTLE = re.compile(r"^\s*(@prefix|@base|prefix\s+\S*:|<[^>\s]+>\s+(<|a\s))", re.I | re.MULTILINE)
_MATCHES = {"wikidata": "wikidata.org/", "wikipedia": "wikipedia.org/wiki/"}


def syntax_of(head: str) -> str | None:
    """rdflib's name for the syntax, or None if this is no RDF."""
    if re.match(r"\s*<(\?xml|!|[\w:]+(\s+xmlns|>))", head):
        return "xml"
    return "turtle" if _TURTLE.search(head) else None


def read(content: bytes, syntax: str, language: str) -> list[Category]:
    from rdflib import RDF, SKOS

    graph = _parse(content, syntax)
    concepts = sorted(set(graph.subjects(RDF.type, SKOS.Concept)))
    if not concepts:
        raise InputError("the file has no skos:Concept.")
    ids = _short_ids(concepts)
    return [_category(graph, concept, ids, language) for concept in concepts]


def _parse(content: bytes, syntax: str) -> Any:
    from lxml import etree
    from rdflib import Graph

    # rdflib logs every address that has a space in it, and real schemes have thousands.
    logging.getLogger("rdflib").setLevel(logging.ERROR)
    try:
        if syntax == "xml":
            # lxml expands the file's own entities, within limits, and refuses external ones.
            parser = etree.XMLParser(resolve_entities="internal", no_network=True)
            content = etree.tostring(etree.fromstring(content, parser))
        return Graph().parse(
            data=content.removeprefix(b"\xef\xbb\xbf"), format=syntax, publicID=_BASE
        )
    except Exception as error:  # rdflib's parsers have no common class for bad input
        cause = clean(str(error))[:200]
        raise InputError(
            f"not valid {'RDF/XML' if syntax == 'xml' else 'Turtle'}: {cause}."
        ) from error


def _short_ids(concepts: list[Any]) -> dict[Any, str]:
    """The last part of each URI, or the whole of it where that is not enough."""
    short = {one: clean(unquote(re.split(r"[#/]", str(one).rstrip("#/"))[-1])) for one in concepts}
    uses = Counter(map(match_key, short.values()))
    ids = {one: name if uses[match_key(name)] == 1 else clean(one) for one, name in short.items()}
    for identifier, count in Counter(map(match_key, ids.values())).items():
        if count > 1 or not 0 < len(identifier) <= MAX_ID_LENGTH or "|" in identifier:
            raise InputError(
                f'"{identifier[:100]}" cannot be an id: it is empty, too long, has "|", '
                "or differs from another only in letter case."
            )
    return ids


def _category(graph: Any, concept: Any, ids: dict[Any, str], language: str) -> Category:
    from rdflib import DCTERMS, OWL, SKOS

    def texts(*predicates: Any, anyway: bool = False) -> list[str]:
        literals = [value for one in predicates for value in sorted(graph.objects(concept, one))]
        return _in_language(literals, language) or (
            list(map(clean, literals[:1])) if anyway else []
        )

    def related(outward: Any, inward: Any) -> tuple[str, ...]:
        others = {*graph.objects(concept, outward), *graph.subjects(inward, concept)}
        return tuple(sorted(ids[other] for other in others if other in ids))

    name, *other_names = texts(SKOS.prefLabel, anyway=True) or [ids[concept]]
    replaced_by = related(DCTERMS.isReplacedBy, DCTERMS.replaces)
    deprecated = str(graph.value(concept, OWL.deprecated)).lower() in ("true", "1")
    matches = sorted(map(clean, graph.objects(concept, SKOS.exactMatch)))
    pins = {source: tuple(m for m in matches if part in m) for source, part in _MATCHES.items()}
    return Category(
        id=ids[concept],
        name=name,
        description=" ".join(texts(SKOS.definition, SKOS.scopeNote)),
        synonyms=tuple(dict.fromkeys([*other_names, *texts(SKOS.altLabel, SKOS.hiddenLabel)])),
        parents=related(SKOS.broader, SKOS.narrower),
        replaced_by=replaced_by,
        retired=deprecated or bool(replaced_by),
        uri=None if str(concept).startswith("file:") or ":" not in concept else clean(concept),
        pins={source: found for source, found in pins.items() if found},
    )


def _in_language(literals: Iterable[Any], language: str) -> list[str]:
    """Those tagged with the language or one of its regions, then those with no tag."""
    tagged = [((getattr(one, "language", "-") or "").lower(), clean(one)) for one in literals]
    wanted = [text for tag, text in tagged if f"{tag}-".startswith(f"{language.lower()}-")]
    return list(filter(None, wanted + [text for tag, text in tagged if not tag]))
