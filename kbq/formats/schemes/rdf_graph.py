"""The part of an RDF file that says something about concepts."""

import html
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from kbq.formats.schemes import rdf_terms
from kbq.text import clean

if TYPE_CHECKING:
    from pyoxigraph import Quad

Text = tuple[str, str]  # with its language tag, which may be empty
Fact = tuple[str, str, str | None]  # a role, a value and its tag; None for a resource

_BLANK = "_:"
# Each is kept from its other end, and under that end's name for it.
_INVERSES = {"narrower": "broader", "replaces": "replaced_by", "member": "member_of"}
_MARKUP = ("#XMLLiteral", "#HTML")


class Graph:
    def __init__(self, statements: Iterable["Quad"]) -> None:
        from pyoxigraph import BlankNode, Literal, NamedNode

        self.facts: defaultdict[str, list[Fact]] = defaultdict(list)
        self.roles: dict[str, str | None] = {}  # of every property in the file
        self._kinds: dict[str, set[str]] = {}
        prefixes = {NamedNode: "", BlankNode: _BLANK}
        for quad in statements:
            if (predicate := quad.predicate.value) not in self.roles:
                self.roles[predicate] = rdf_terms.role_of(predicate)
            if (role := self.roles[predicate]) is None:
                continue
            node, target = quad.subject, quad.object
            if not isinstance(node, NamedNode | BlankNode):
                continue
            subject = sys.intern(prefixes[type(node)] + node.value)
            if isinstance(target, Literal):
                text, tag = target.value, sys.intern(target.language or "")
                if not tag and target.datatype.value.endswith(_MARKUP):
                    text = html.unescape(re.sub(r"<[^<>]*>", "", text))
                self.facts[subject].append((role, clean(text), tag))
            elif isinstance(target, NamedNode | BlankNode):
                other = sys.intern(prefixes[type(target)] + target.value)
                if role in _INVERSES:
                    subject, role, other = other, _INVERSES[role], subject
                self.facts[subject].append((role, other, None))

    def about(self, node: str) -> "Description":
        return Description(self, self.facts.get(node, ()))

    def kinds(self, node: str) -> set[str]:
        """What `rdf_terms` calls its classes, and their superclasses."""
        facts = self.facts.get(node, ())
        return {kind for role, one, _ in facts if role == "type" for kind in self._of_class(one)}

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
