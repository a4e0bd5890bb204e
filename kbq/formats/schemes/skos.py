"""A scheme in SKOS or SKOS-XL, or in the RDF of GND, MeSH or the Library of Congress."""

import pickle
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from itertools import islice, starmap
from operator import attrgetter
from urllib.parse import unquote

from kbq.errors import InputError
from kbq.formats.schemes import concepts, rdf, rdf_forms, rdf_graph
from kbq.formats.schemes.rdf_graph import Description, Graph, Text, is_blank, scratch_store
from kbq.records import MAX_ID_LENGTH, Category, Label, LabelKind, match_key
from kbq.text import Lines, clean

_PINS = {"wikidata": "wikidata.org/", "wikipedia": "wikipedia.org/wiki/"}
_TRUE, _FALSE = ("true", "1"), ("false", "0")
_PLACING = frozenset(("broader", "in_scheme"))
_MATCHING = ("exact", "close", "outside")
_GROUPING = frozenset(("collection", "heading"))
BATCH = 10_000

_values_of = attrgetter(*(field.name for field in fields(Category)))


class Packed:
    """Holds many categories in little memory, as a scheme is checked whole before it is stored.

    All but the last batch are compressed. They can be gone through any number of times.
    """

    def __init__(self, categories: Iterable[Category]) -> None:
        self._full: list[bytes] = []
        remaining = iter(categories)
        while len(batch := list(islice(remaining, BATCH))) == BATCH:
            self._full.append(zlib.compress(pickle.dumps(list(map(_values_of, batch))), 1))
        self._last = batch

    def __iter__(self) -> Iterator[Category]:
        for batch in self._full:
            yield from starmap(Category, pickle.loads(zlib.decompress(batch)))
        yield from self._last

    def __bool__(self) -> bool:
        return bool(self._full or self._last)


def read(lines: Lines, syntax: str, variant: str | None = None) -> Packed:
    """Of two names in one language, that with the tag `variant` (such as pt-BR) is preferred."""
    with scratch_store() as store:
        graph = Graph(rdf.statements(lines, syntax), store)
        return Packed(_categories(graph, lines, (variant or "").lower().replace("_", "-")))


def _categories(graph: Graph, lines: Lines, variant: str) -> Iterator[Category]:
    found = sorted(map(rdf_graph.short, graph.roles))
    if not (ids := _ids(graph, *_concepts(graph))):
        raise InputError(
            f"the file has no skos:Concept. Its properties: {', '.join(found[:20]) or 'none'}."
        )
    reader, any_live = _Reader(graph, ids, variant), False
    for category in map(reader.category, ids):
        labels = category.labels or category.all_labels()
        lines.refuse_garbled((label.text for label in labels), f'in a label of "{category.id}",')
        any_live |= not category.retired
        yield category
    if any_live and not reader.any_named:
        raise concepts.nameless_error("properties", found, "Give the concepts a skos:prefLabel")


def _concepts(graph: Graph) -> tuple[list[str], list[str]]:
    """List the nodes that are declared a skos:Concept, and the other concepts and collections."""
    declared, others, labelled = list[str](), list[str](), list[str]()
    cited, unplaced = set[str](), set[str]()
    for node, about in graph.resources():
        roles, kinds = about.by_role.keys(), graph.kinds(about)
        if rdf_forms.is_subdivision(node, about):
            continue
        if roles & _PLACING or "in_collection" in roles:
            matches = (match for role in _MATCHING for match in about.values(role))
            cited.update(match for match in matches if _namespace(match) != _namespace(node))
        elif "preferred" in roles and roles.isdisjoint((*_MATCHING, "member_of")):
            unplaced.add(node)
        if any(rdf_class.endswith("/skos/core#Concept") for rdf_class in about.values("type")):
            # A blank node without a name only points at a concept elsewhere.
            if "preferred" in roles or not is_blank(node):
                declared.append(node)
        elif is_blank(node) or "scheme" in kinds:
            continue
        elif kinds - {"collection"} or (kinds and roles & {"preferred", "title"}):
            others.append(node)
        elif "preferred" in roles:
            # Its class may be defined in another file.
            (others if roles & _PLACING else labelled).append(node)
    if not declared and all("collection" in graph.kinds(graph.about(node)) for node in others):
        others += labelled
    elif any("gnd#preferredName" in predicate for predicate in graph.roles):
        others += labelled  # GND has dozens of classes, and many concepts with nothing above them
    # A file may name the concepts of other vocabularies that its own are matched with.
    own = {_namespace(node) for node in (*declared, *others) if node not in unplaced}
    outside = {node for node in cited & unplaced if _namespace(node) not in own}
    return [node for node in declared if node not in outside], sorted(set(others) - outside)


def _namespace(node: str) -> str:
    return node[: max(node.rfind("/"), node.rfind("#"), 0)]


def _ids(graph: Graph, declared: list[str], others: list[str]) -> dict[str, str]:
    """Return the last part of each URI, or the whole of it where that is not enough.

    A collection does not cost a concept its short id.
    """
    ids: dict[str, str] = {}
    uses: Counter[str] = Counter()
    for nodes in (declared, others):
        ends = {node: _end_of(graph, node) for node in nodes}
        uses.update(map(match_key, ends.values()))
        ids |= {
            node: end if uses[match_key(end)] == 1 or is_blank(node) else clean(node)
            for node, end in ends.items()
        }
    for identifier, count in Counter(map(match_key, ids.values())).items():
        if count > 1 or not 0 < len(identifier) <= MAX_ID_LENGTH or "|" in identifier:
            raise InputError(
                f'"{identifier[:100]}" cannot be an id: it is empty, too long, has "|", '
                "or differs from another only in letter case."
            )
    return ids


def _end_of(graph: Graph, node: str) -> str:
    if is_blank(node):
        about = graph.about(node)
        return min(about.texts("notation") or about.texts("preferred"), default=("", ""))[0]
    return clean(unquote(re.split(r"[#/]", node.rstrip("#/"))[-1]))


class _Reader:
    def __init__(self, graph: Graph, ids: dict[str, str], variant: str) -> None:
        self._graph, self._ids, self._variant = graph, ids, variant
        self.any_named = False

    def category(self, node: str) -> Category:
        about = self._graph.about(node)
        kinds = self._graph.kinds(about)
        notation, *more_notations = sorted({text for text, _ in about.texts("notation")}) or [""]
        labels = self._labels(about) + [Label(number, "", "hidden") for number in more_notations]
        notes = self._sorted(about.texts("definition")) + self._sorted(about.texts("scope_note"))
        notes += [note for part in about.parts() for note in self._sorted(part.texts("scope_note"))]
        exact = tuple(clean(match) for match in about.values("exact") if not is_blank(match))
        replaced_by = self._known(about, "replaced_by")
        category = concepts.category_of(
            self._ids[node],
            labels,
            notes,
            uri=None if node.startswith(("file:", "_:")) or ":" not in node else clean(node),
            notation=notation or None,
            parents=self._known(about, "broader") + self._known(about, "member_of"),
            related=self._known(about, "related"),
            replaced_by=replaced_by,
            retired=bool(replaced_by) or "deprecated" in kinds or _is_withdrawn(about),
            grouping=not _GROUPING.isdisjoint(kinds),
            exact_matches=exact,
            close_matches=tuple(
                clean(match) for match in about.values("close") if not is_blank(match)
            ),
            pins=_pins(exact) if exact else {},
        )
        form = rdf_forms.form_of(self._graph, about, category.name)
        return replace(category, form=form) if form else category

    def _labels(self, about: Description) -> list[Label]:
        names = about.texts("preferred") or about.texts("title") or about.texts("text")
        self.any_named |= bool(names)
        terms = [text for part in about.parts() for text in part.texts("text")]
        by_kind: dict[LabelKind, list[Text]] = {
            "preferred": names,
            "alternative": about.texts("alternative") + terms,
            "hidden": about.texts("hidden"),
        }
        return [
            Label(text, language, kind)
            for kind, texts in by_kind.items()
            for text, language in self._sorted(texts)
        ]

    def _sorted(self, texts: list[Text]) -> list[Text]:
        """Give texts ISO codes for their tags, and an order that the file's does not change."""
        if not texts:
            return []
        ordered = sorted([(tag != self._variant, tag, text) for text, tag in texts])
        return [(text, concepts.language_of(tag)) for _, tag, text in ordered]

    def _known(self, about: Description, role: str) -> tuple[str, ...]:
        nodes = about.values(role)
        return tuple(sorted(filter(None, map(self._ids.get, nodes)))) if nodes else ()


def _pins(matches: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    pins = {
        source: tuple(match for match in matches if part in match) for source, part in _PINS.items()
    }
    return {source: found for source, found in pins.items() if found}


def _is_withdrawn(about: Description) -> bool:
    return any(flag.lower() in _TRUE for flag in about.values("deprecated")) or any(
        flag.lower() in _FALSE for flag in about.values("active")
    )
