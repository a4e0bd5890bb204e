"""Streams the statements of RDF/XML, Turtle, N-Triples, N-Quads and JSON-LD. Nothing is fetched."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import IO, TYPE_CHECKING, Any
from xml.sax.saxutils import quoteattr

from kbq.errors import InputError
from kbq.formats import xml_stream
from kbq.formats.schemes import json_ld
from kbq.text import DAMAGE, MAX_NESTING, CutOffError, Lines, clean

if TYPE_CHECKING:
    from pyoxigraph import Quad

# Stands in for the file's place, so that a relative id is the same wherever the file lies.
_BASE = "file:///scheme"
_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_XML = "{http://www.w3.org/XML/1998/namespace}"
_RECOGNISED_WITHIN = 20_000  # characters
_TURTLE = re.compile(
    r"^[ \t]*(@prefix|@base|prefix\s+\S*:|(<[^>\s]+>|_:\S+)\s+(<|a\s))", re.I | re.MULTILINE
)
_QUAD = re.compile(r'^(<\S+>|_:\S+)\s+<\S+>\s+(<\S+>|_:\S+|".*"\S*)\s+<\S+>\s*\.\s*$', re.MULTILINE)
_JSON = re.compile(r'(\[\s*)?\{\s*"')
_JSON_TOKEN = re.compile(
    r'"(?:[^"\\]++|\\.)*+(?:"|(?P<unclosed>\\?)\Z)|(?P<bracket>[][{}])', re.DOTALL
)
_BARE_ATTRIBUTES = ("about", "resource", "ID", "parseType")  # as RDF/XML first had them
_ELEMENTS_AT_ONCE = 500


def syntax_of(lines: Lines) -> str | None:
    head = lines.head[:_RECOGNISED_WITHIN]
    if re.match(r"<(\?xml|!|[\w:]+(\s+xml|>))", head):
        return "RDF/XML" if _RDF in lines.head else None
    if _JSON.match(head):
        return "JSON-LD"
    if _QUAD.search(head):
        return "N-Quads"
    return "Turtle" if _TURTLE.search(head) else None


def statements(lines: Lines, syntax: str) -> Iterator["Quad"]:
    from pyoxigraph import RdfFormat, parse

    kind = {
        "RDF/XML": RdfFormat.RDF_XML,
        "JSON-LD": RdfFormat.JSON_LD,
        "N-Quads": RdfFormat.N_QUADS,
        "Turtle": RdfFormat.TRIG,  # which includes Turtle and N-Triples
    }[syntax]
    try:
        if syntax == "JSON-LD" and json_ld.is_in_pieces(lines):
            for document in json_ld.pieces(lines):
                yield from parse(
                    document, kind, base_iri=_BASE, lenient=True, rename_blank_nodes=True
                )
            return
        text: Any = _ShallowJson(lines.text) if syntax == "JSON-LD" else lines.text
        for part in _xml_parts(lines) if syntax == "RDF/XML" else [text]:
            # Real schemes have thousands of addresses with a space in them.
            yield from parse(part, kind, base_iri=_BASE, lenient=True)
    except SyntaxError as error:
        if "remote context" in str(error):
            raise InputError(
                "its @context is an address, and kbq fetches none. "
                "Put the context into the file, or use the vocabulary's Turtle or RDF/XML."
            ) from error
        raise InputError(f"not valid {syntax}: {clean(error.msg)[:200]}.") from error
    except DAMAGE as error:
        raise CutOffError(0, error) from error


class _ShallowJson:
    """Passes text on, unless it is nested deep: pyoxigraph's time grows by the square of that."""

    def __init__(self, text: IO[str]) -> None:
        self._text, self._depth, self._open_string = text, 0, ""

    def read(self, size: int) -> str:
        chunk = self._text.read(size)
        outside, self._open_string = self._open_string + chunk, ""
        for token in _JSON_TOKEN.finditer(outside):
            if token["unclosed"] is not None:
                self._open_string = '"' + token["unclosed"]
            elif token["bracket"]:
                self._depth += 1 if token["bracket"] in "[{" else -1
                if self._depth > MAX_NESTING:
                    raise InputError(f"the JSON is nested more than {MAX_NESTING} deep.")
        return chunk


class _BelowTheRoot:
    def __contains__(self, name: object) -> bool:
        return name != "RDF"


def _xml_parts(lines: Lines) -> Iterator[str]:
    """Small documents, by way of lxml: pyoxigraph expands entities without limit, and takes a
    file that is cut off for a whole one."""
    from lxml import etree

    bare = etree.XPath(f"descendant-or-self::*[@{' or @'.join(_BARE_ATTRIBUTES)}]")
    root: dict[str, str] = {}

    def written(element: Any) -> str:
        if not root and (parent := element.getparent()) is not None:
            root.update({name: parent.get(_XML + name, "") for name in ("base", "lang")})
        for old in bare(element):
            for name in set(_BARE_ATTRIBUTES).intersection(old.attrib):
                old.set(f"{{{_RDF}}}{name}", old.attrib.pop(name))
        return str(etree.tostring(element, encoding="unicode", with_tail=False))

    texts = map(written, xml_stream.elements(lines, _BelowTheRoot()))
    while batch := "".join(islice(texts, _ELEMENTS_AT_ONCE)):
        inherited = "".join(
            f" xml:{name}={quoteattr(value)}" for name, value in root.items() if value
        )
        yield f'<rdf:RDF xmlns:rdf="{_RDF}"{inherited}>{batch}</rdf:RDF>'
