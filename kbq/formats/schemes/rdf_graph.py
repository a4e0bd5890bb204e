"""The part of an RDF file that says something about concepts.

The tables say what the properties and classes of SKOS, and of the vocabularies that shun it, mean.
"""

import html
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, TypeAlias

import orjson

from kbq.errors import InputError
from kbq.text import clean

if TYPE_CHECKING:
    from pyoxigraph import Quad

NAMESPACES = {
    "www.w3.org/2004/02/skos/core#": "skos",
    "www.w3.org/2008/05/skos-xl#": "skosxl",
    "www.w3.org/1999/02/22-rdf-syntax-ns#": "rdf",
    "www.w3.org/2000/01/rdf-schema#": "rdfs",
    "www.w3.org/2002/07/owl#": "owl",
    "purl.org/dc/terms/": "dcterms",
    "purl.org/dc/elements/1.1/": "dc",
    "schema.org/": "schema",
    "purl.org/iso25964/skos-thes#": "isothes",
    "publications.europa.eu/ontology/euvoc#": "euvoc",
    "d-nb.info/standards/elementset/gnd#": "gndo",
    "id.nlm.nih.gov/mesh/vocab#": "meshv",
    "www.loc.gov/mads/rdf/v1#": "madsrdf",
    "id.loc.gov/ontologies/bflc/": "bflc",
    "www.yso.fi/onto/yso-meta/": "yso-meta",
    "zbw.eu/namespaces/zbw-extensions/": "zbwext",
    "vocab.getty.edu/ontology#": "gvp",
}

_PROPERTIES = {
    "type": "rdf:type",
    "subclass_of": "rdfs:subClassOf",
    "preferred": "skos(xl)?:prefLabel|gndo:preferredName(For.*)?|madsrdf:authoritativeLabel",
    "alternative": "skos(xl)?:altLabel|gndo:variantName(For.*)?|madsrdf:hasVariant",
    "hidden": "skos(xl)?:hiddenLabel|madsrdf:hasHiddenVariant",
    "title": "rdfs:label|dc(terms)?:title|schema:name|madsrdf:deprecatedLabel",
    # The text of a label or a note that is a resource.
    "text": "skosxl:literalForm|rdf:value|madsrdf:variantLabel|meshv:(pref|alt)Label",
    "part": "meshv:(preferredConcept|concept|preferredTerm|term)",  # has more labels and notes
    "definition": "skos:definition|euvoc:xlDefinition|gndo:definition|madsrdf:definitionNote",
    "scope_note": "(skos|meshv|madsrdf):scopeNote|euvoc:xlScopeNote",
    "notation": "skos:notation|euvoc:xlNotation|meshv:treeNumber",
    "broader": "skos:broader|(isothes|gvp):broader(Generic|Partitive|Instantial|Preferred)?"
    "|isothes:super(Group|Ordinate)|gndo:broaderTerm.*|meshv:broaderDescriptor"
    "|madsrdf:hasBroaderAuthority",
    "narrower": "skos:narrower|isothes:(narrower.*|subGroup)|madsrdf:hasNarrowerAuthority",
    "member": "skos:member",
    "related": "skos:related|gndo:related(Term|SubjectHeading)|meshv:seeAlso"
    "|madsrdf:hasReciprocalAuthority",
    "in_scheme": "skos:(inScheme|topConceptOf)|madsrdf:isMemberOfMADSScheme",
    "in_collection": "madsrdf:isMemberOfMADSCollection",
    "marc": "bflc:marcKey",
    "components": "madsrdf:componentList",
    "first": "rdf:first",
    "rest": "rdf:rest",
    "outside": "madsrdf:has(Broader|Narrower|Reciprocal|Corresponding)ExternalAuthority",
    "exact": "skos:exactMatch|owl:sameAs|madsrdf:hasExactExternalAuthority",
    "close": "skos:closeMatch|madsrdf:hasCloseExternalAuthority",
    "replaced_by": "dcterms:isReplacedBy|madsrdf:useInstead",
    "replaces": "dcterms:replaces",
    "deprecated": "owl:deprecated",
    "active": "meshv:active",
}

_CLASSES = {
    "scheme": "skos:ConceptScheme|madsrdf:MADS(Scheme|Collection)",
    "concept": "skos:Concept|gndo:SubjectHeading.*|madsrdf:Authority|gvp:Concept"
    "|meshv:(.*Descriptor|PublicationType|CheckTag)",
    "deprecated": "madsrdf:DeprecatedAuthority",
    "collection": "skos:(Ordered)?Collection|isothes:(ConceptGroup|ThesaurusArray)",
    # Concepts that their thesaurus does not index with.
    "heading": "yso-meta:Hierarchy|zbwext:Thsys|gvp:(GuideTerm|Hierarchy|Facet)",
}
Fact: TypeAlias = tuple[str, str, str | None]  # a role, a value and its tag; None for a resource
Text = tuple[str, str]  # with its language tag, which may be empty

_BLANK = "_:"
# Each is kept from its other end, and under that end's name for it.
_INVERSES = {"narrower": "broader", "replaces": "replaced_by", "member": "member_of"}
_MARKUP = ("#XMLLiteral", "#HTML")
SUBJECTS_AT_ONCE = 5000


def short(iri: str) -> str:
    """Write an IRI with a prefix, as people do, if its namespace is a known one."""
    address = iri.partition("://")[2]
    name = re.split("[#/]", address)[-1]
    prefix = NAMESPACES.get(address.removesuffix(name))
    return f"{prefix}:{name}" if prefix else iri


def role_of(predicate: str) -> str | None:
    return _first(_PROPERTIES, short(predicate))


@lru_cache(maxsize=1000)
def kind_of(rdf_class: str) -> str | None:
    return _first(_CLASSES, short(rdf_class))


def _first(patterns: dict[str, str], name: str) -> str | None:
    return next(
        (meaning for meaning, pattern in patterns.items() if re.fullmatch(pattern, name)), None
    )


class FactStore:
    """Keeps facts by subject in a scratch file, since RDF may give statements in any order."""

    def __init__(self, scratch: sqlite3.Connection) -> None:
        self._scratch = scratch
        scratch.execute("CREATE TABLE facts (subject TEXT, facts BLOB)")
        scratch.execute("CREATE INDEX by_subject ON facts (subject)")

    def add(self, by_subject: Mapping[str, list[Fact]]) -> None:
        rows = ((subject, orjson.dumps(facts)) for subject, facts in by_subject.items())
        self._scratch.executemany("INSERT INTO facts VALUES (?, ?)", rows)

    def of(self, subject: str) -> list[Fact]:
        rows = self._scratch.execute("SELECT facts FROM facts WHERE subject = ?", (subject,))
        return [fact for (facts,) in rows for fact in orjson.loads(facts)]

    def __iter__(self) -> Iterator[tuple[str, list[Fact]]]:
        rows = self._scratch.execute("SELECT subject, facts FROM facts ORDER BY subject")
        for subject, its_rows in groupby(rows, itemgetter(0)):
            yield subject, [fact for _, facts in its_rows for fact in orjson.loads(facts)]


@contextmanager
def scratch_store() -> Iterator[FactStore]:
    # SQLite keeps a database without a name in its cache, and the overflow in a temporary file.
    try:
        with closing(sqlite3.connect("")) as scratch:
            scratch.execute("PRAGMA cache_size = -16384")
            yield FactStore(scratch)
    except sqlite3.OperationalError as error:
        raise InputError(
            f"it cannot be sorted in the temporary folder: {error}. "
            "Make room there, or set TMPDIR to another."
        ) from error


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
                self.roles[predicate] = role_of(predicate)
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
        """Yield the resources in the order of their addresses."""
        return ((node, Description(self, facts)) for node, facts in self._store)

    def kinds(self, about: "Description") -> set[str]:
        """Give the names that `_CLASSES` has for a resource's classes and their superclasses."""
        return {
            kind
            for rdf_class, _ in about.by_role.get("type", ())
            for kind in self._of_class(rdf_class)
        }

    def _of_class(self, rdf_class: str) -> set[str]:
        if rdf_class not in self._kinds:
            line, seen = [rdf_class], {rdf_class}
            for ancestor in line:
                above = set(self.about(ancestor).values("subclass_of")) - seen
                line += above
                seen |= above
            self._kinds[rdf_class] = set(filter(None, map(kind_of, line)))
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
        """Give a role's literals, also of resources that stand for a label or a note."""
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
