"""The part of an RDF file that says something about concepts."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from kbq.formats.schemes import rdf_terms
from kbq.formats.schemes.rdf_store import Fact, FactStore
from kbq.text import clean

if TYPE_CHECKING:
    from pyoxigraph import Quad

Text = tuple[str, str]  # with its language tag, which may be empty

_BLANK = "_:"
# Each is kept from its other end, and under that end's name for it.
_INVERSES = {"narrower": "broader", "replaces": "replaced_by", "member": "member_of"}
_MARKUP = ("#XMLLiteral", "#HTML")
SUBJECTS_AT_ONCE = 5000


class Graph:
    def __init__(self, statements: Iterable["Quad"], store: FactStore) -> None:
        from pyoxigraph import BlankNode, Literal, NamedNode

        self._store = store
        self.roles: dict[str, str | None] = {}  # of every property in the file
        self._kinds: dict[str, set[str]] = {}
        prefixes: dict[type, str] = {NamedNode: "", BlankNode: _BLANK}
        facts: defaultdict[str, list[Fact]] = defaultdict(list)
        for quad in statements:
            if (predicate := quad.predicate.value) not in self.roles:
                self.roles[predicate] = rdf_terms.role_of(predicate)
            if (role := self.roles[predicate]) is None:
                continue
            node, target = quad.subject, quad.object
            if not isinstance(node, (NamedNode, BlankNode)):
                continue
            subject = prefixes[type(node)] + node.value
            if isinstance(target, Literal):
                text, tag = target.value, target.language or ""
                if not tag and target.datatype.value.endswith(_MARKUP):
                    text = html.unescape(re.sub(r"<[^<>]*>", "", text))
                facts[subject].append((role, clean(text), tag))
            elif isinstance(target, (NamedNode, BlankNode)):
                other = prefixes[type(target)] + target.value
                if role in _INVERSES:
                    subject, role, other = other, _INVERSES[role], subject
                facts[subject].append((role, other, None))
            if len(facts) >= SUBJECTS_AT_ONCE:
                store.add(facts)
                facts.clear()
        store.add(facts)

    def about(self, node: str) -> "Description":
        return Description(self, self._store.of(node))

    def resources(self) -> Iterator[tuple[str, "Description"]]:
        """In order of their addresses."""
        return ((node, Description(self, facts)) for node, facts in self._store)

    def kinds(self, about: "Description") -> set[str]:
        """What `rdf_terms` calls its classes, and their superclasses."""
        return {kind for one, _ in about.by_role.get("type", ()) for kind in self._of_class(one)}

    def _of_class(self, rdf_class: str) -> set[str]:
        if rdf_class not in self._kinds:
            line, seen = [rdf_class], {rdf_class}
            for one in line:
                above = set(self.about(one).values("subclass_of")) - seen
                line += above
                seen |= above
            self._kinds[rdf_class] = set(filter(None, map(rdf_terms.kind_of, line)))
        return self._kinds[rdf_class]


class Description:
    """What a graph says of one resource, by role."""

    def __init__(self, graph: Graph, facts: Iterable[Fact]) -> None:
        self._graph = graph
        self.by_role: dict[str, list[tuple[str, str | None]]] = {}
        for role, value, tag in facts:
            self.by_role.setdefault(role, []).append((value, tag))

    def values(self, role: str) -> list[str]:
        found = self.by_role.get(role)
        return sorted({value for value, _ in found}) if found else []

    def texts(self, role: str) -> list[Text]:
        """Its literals, and those of the resources that stand for a label or a note."""
        texts: list[Text] = []
        for value, tag in self.by_role.get(role, ()):
            if tag is not None:
                texts.append((value, tag))
            else:
                inner = self._graph.about(value).by_role
                found = inner.get("text") or inner.get("title") or ()
                texts += [(text, its_tag) for text, its_tag in found if its_tag is not None]
        return texts

    def parts(self) -> Iterator["Description"]:
        """In MeSH a descriptor has concepts, and a concept has terms."""
        for part in map(self._graph.about, self.values("part")):
            yield part
            yield from map(self._graph.about, part.values("part"))


def is_blank(node: str) -> bool:
    return node.startswith(_BLANK)
