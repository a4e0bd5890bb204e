"""What kind of heading a concept is, and what parts it has, where its RDF says so."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from kbq.formats.marc_vocabularies import GENRES, TOPICS
from kbq.formats.papers import marc_headings
from kbq.formats.schemes.rdf_graph import Description, Graph, short
from kbq.subjects import Form, parts_of

# For each field, the classes of its headings and the parts of FAST that have them.
_KINDS = {
    "651": "madsrdf:(Hierarchical)?Geographic|meshv:GeographicalDescriptor|.*#facet-Geographic"
    "|gndo:(PlaceOrGeographicName|TerritorialCorporateBodyOrAdministrativeUnit|Country"
    "|MemberState|AdministrativeUnit|NaturalGeographicUnit|BuildingOrMemorial|WayBorderOrLine)",
    GENRES: "madsrdf:GenreForm|meshv:PublicationType|.*#facet-(FormGenre|Form)",
    "648": "madsrdf:Temporal|.*#facet-Chronological",
    "647": ".*#facet-Event",
    "600": "madsrdf:(Personal|Family)Name|gndo:(DifferentiatedPerson|Family)|.*#facet-Personal",
    "610": "madsrdf:CorporateName|gndo:CorporateBody|.*#facet-Corporate",
    "611": "madsrdf:ConferenceName|gndo:(SeriesOf)?ConferenceOrEvent|.*#facet-Meeting",
    "630": "madsrdf:Title|gndo:(Musical)?Work|.*#facet-Title",
    TOPICS: "madsrdf:Topic",
}
_CODES = {"651": "z", GENRES: "v", "648": "y"}  # of such a heading as a subdivision
_MARC_KEY = re.compile(r"(1\d\d)(.)(.?)\s*\$(a.*)")


def is_subdivision(node: str, about: Description) -> bool:
    """The Library of Congress has records for what may only follow a heading."""
    collections = " ".join(about.values("in_collection"))
    is_listed = "Subdivisions" in collections and "AuthorizedHeadings" not in collections
    return is_listed or (node.endswith("-781") and "id.loc.gov/" in node)


def form_of(graph: Graph, about: Description, name: str) -> Form | None:
    if key := next(filter(None, map(_MARC_KEY.fullmatch, about.values("marc"))), None):
        import pymarc

        subfields = [pymarc.Subfield(part[0], part[1:]) for part in key[4].split("$") if part]
        indicators = pymarc.Indicators(key[2], key[3] or " ")
        return marc_headings.authority_form(pymarc.Field(key[1], indicators, subfields))
    parts = parts_of(name)
    kinds = list(islice(map(_kind, _components(graph, about)), len(parts) + 1))
    if len(kinds) != len(parts):
        # A place is divided by smaller places, and anything else by topics.
        kind = _kind(about)
        kinds = [kind, *(kind if kind == "651" else TOPICS for _ in parts[1:])]
    if (field := kinds[0]) is None:
        return None
    codes = ["a", *(_CODES.get(kind or "", "x") for kind in kinds[1:])]
    indicator = marc_headings.USUAL_INDICATORS.get(field, " ")
    return Form(field, indicator, tuple(zip(codes, parts, strict=True)))


def _components(graph: Graph, about: Description) -> Iterator[Description]:
    cells = about.values("components")
    while cells and (firsts := (cell := graph.about(cells[0])).values("first")):
        yield graph.about(firsts[0])
        cells = cell.values("rest")


def _kind(about: Description) -> str | None:
    kinds = set(map(_field_for, (*about.values("type"), *about.values("in_scheme"))))
    return next((field for field in _KINDS if field in kinds), None)


@lru_cache(maxsize=1000)
def _field_for(address: str) -> str | None:
    name = short(address)
    return next((field for field, names in _KINDS.items() if re.fullmatch(names, name)), None)
