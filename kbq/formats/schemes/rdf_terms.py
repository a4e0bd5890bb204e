"""What the properties and classes of SKOS, and of the vocabularies that shun it, mean here."""

import re
from functools import lru_cache

_NAMESPACES = {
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
    "in_scheme": "skos:(inScheme|topConceptOf)",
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


def short(iri: str) -> str:
    """As people write it, where its namespace is a known one."""
    address = iri.partition("://")[2]
    name = re.split("[#/]", address)[-1]
    prefix = _NAMESPACES.get(address.removesuffix(name))
    return f"{prefix}:{name}" if prefix else iri


def role_of(predicate: str) -> str | None:
    return _first(_PROPERTIES, short(predicate))


@lru_cache(maxsize=1000)
def kind_of(rdf_class: str) -> str | None:
    return _first(_CLASSES, short(rdf_class))


def _first(patterns: dict[str, str], name: str) -> str | None:
    return next((meaning for meaning, one in patterns.items() if re.fullmatch(one, name)), None)
