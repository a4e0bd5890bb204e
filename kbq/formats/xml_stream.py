"""Streams the records of an XML file. It never reads external entities or the network."""

import re
from collections.abc import Container, Iterable, Iterator
from html.entities import html5
from typing import IO, Any

from kbq.errors import InputError
from kbq.text import (
    MAX_NESTING,
    MAX_RECORD_CHARACTERS,
    CutOffError,
    Lines,
    UnknownFormatError,
    as_cut_off,
    too_long,
)

_CHUNK = 1 << 16
_LONGEST_REFERENCE = 32
_NAMED = re.compile(r"&(?!amp;|lt;|gt;|quot;)(\w{2,30};)")
_DECLARATION = re.compile(r"^[\s\ufeff]*(<\?xml[^>]*\?>)?")
# Repositories pass these on from their databases, though XML forbids them.
_FORBIDDEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"|&#(?:x0*(?:1?[0-8bcef]|1[9ad]|d[89a-f][0-9a-f]{2})|0*(?:[0-8]|1[124-9]|2[0-9]|3[01]));",
    re.I,
)


_LONGEST_TAG = 1000
# OJS and EPrints put whole documents into their records.
_EMBEDDED = re.compile(r"""(encoding=["']base64["'][^<>]{0,500}(?<!/)>)([^<]*)""")


class IllFormedError(CutOffError):
    """`element` is the record that the parser had begun, if any."""

    def __init__(self, line: int, cause: str, element: Any) -> None:
        super().__init__(line, cause)
        self.cause, self.element = cause, element


def is_xml(lines: Lines) -> bool:
    return bool(
        re.match(r"(?i)<(\?xml|!--|!DOCTYPE|[\w:.-]+(\s+[\w:-]+\s*=|\s*>\s*<))", lines.head)
    )


def root_of(lines: Lines) -> str:
    """Return the outermost element's name, without its prefix."""
    tags = re.finditer(r"<!--.*?(?:-->|$)|<(?:[\w.-]+:)?([\w.-]+)", lines.head, re.DOTALL)
    return next((tag[1][:100] for tag in tags if tag[1]), "")


def local_name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2].rpartition(":")[2]


def text_of(element: Any) -> str:
    return "".join(element.itertext())


def elements(
    lines: Lines, names: Container[str], text: Iterable[str] | None = None
) -> Iterator[Any]:
    """Return the outermost elements of these names. Each is emptied when the next is asked for.

    `text` stands in for the file's `chunks`.
    """
    from lxml import etree

    parser = etree.XMLPullParser(
        ("start", "end"),
        resolve_entities="internal",
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    depth, opened_at, opened, unused = 0, None, None, 0
    try:
        for chunk in chunks(lines) if text is None else text:
            unused += len(chunk)
            if unused > MAX_RECORD_CHARACTERS:
                if opened_at is None:
                    root = root_of(lines)
                    raise UnknownFormatError(
                        f"this is XML whose root is <{root}>, without records."
                    )
                raise too_long("a record")
            try:
                parser.feed(chunk)
                failure = None
            except etree.XMLSyntaxError as error:
                failure = error  # the records before it are still good
            for event, element in parser.read_events():
                depth += 1 if event == "start" else -1
                if depth > MAX_NESTING:
                    raise InputError(f"the XML is nested more than {MAX_NESTING} deep.")
                if event == "start" and opened_at is None and local_name(element) in names:
                    opened_at, opened = depth, element
                elif event == "end" and depth + 1 == opened_at:
                    yield element
                    opened_at, opened, unused = None, None, 0
                    element.clear()
                    while element.getparent() is not None and element.getprevious() is not None:
                        del element.getparent()[0]
            if failure:
                raise failure
        parser.close()
    except etree.XMLSyntaxError as error:
        if root_of(lines).lower() == "html":
            raise UnknownFormatError("this is a web page, not an export.") from error
        # A prefix that is not declared is told of only at the end, and has cost nothing.
        if (
            depth
            or any(fault.domain_name != "NAMESPACE" for fault in parser.feed_error_log)
            or not parser.feed_error_log
        ):
            raise IllFormedError(error.lineno or 0, error.msg, opened) from error


def chunks(lines: Lines) -> Iterator[str]:
    """Decoded as any text is, since an editor may save a file against its declaration."""
    text: IO[str] = lines.text
    with as_cut_off():
        chunk, in_document = _DECLARATION.sub("", text.read(_CHUNK)), False
        own = {f"{name};" for name in re.findall(r"<!ENTITY\s+(\w+)", chunk)}
        while chunk:
            if "&" in chunk[-_LONGEST_REFERENCE:]:  # keep a reference in one piece
                chunk += text.readline(_LONGEST_REFERENCE)
            if chunk.rfind("<") > chunk.rfind(">"):  # and a tag
                chunk += _rest_of_tag(text)
            if in_document or "base64" in chunk:
                chunk, in_document = _without_documents(chunk, in_document)
            yield _NAMED.sub(
                lambda entity: entity[0] if entity[1] in own else _by_number(entity),
                _FORBIDDEN.sub("", chunk),
            )
            chunk = text.read(_CHUNK)


def _rest_of_tag(text: IO[str]) -> str:
    rest = ""
    while len(rest) < _LONGEST_TAG and not rest.endswith(">") and (character := text.read(1)):
        rest += character
    return rest


def _without_documents(chunk: str, in_document: bool) -> tuple[str, bool]:
    """Leave only their line breaks, and tell whether the chunk ends within one."""
    document, mark, rest = chunk.partition("<") if in_document else ("", "", chunk)
    rest = _EMBEDDED.sub(lambda found: found[1] + "\n" * found[2].count("\n"), rest)
    goes_on = (in_document and not mark) or bool(_EMBEDDED.search(rest.rpartition("<")[2]))
    return "\n" * document.count("\n") + mark + rest, goes_on


def _by_number(entity: re.Match[str]) -> str:
    """Publishers' DTDs, which are never fetched, name characters as HTML does."""
    return "".join(f"&#{ord(character)};" for character in html5.get(entity[1], "")) or entity[0]
