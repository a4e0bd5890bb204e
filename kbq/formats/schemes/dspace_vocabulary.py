"""DSpace's controlled vocabularies: nested `node` elements under one that names the whole."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from kbq.formats import xml_stream
from kbq.formats.schemes import concepts
from kbq.records import Category, match_key
from kbq.text import Lines, clean


def read(lines: Lines) -> list[Category]:
    distinct, attributes = concepts.Distinct(), set[str]()
    for root in xml_stream.elements(lines, ["node"]):
        nodes = list(root.iterdescendants("{*}node"))
        uses = Counter(match_key(node.get("id", "")) for node in nodes)
        for line, category in _below(root, None, (), uses):
            distinct.add(line, category)
        attributes.update(name for node in nodes for name in node.attrib)
    if distinct.found and "label" not in attributes:
        raise concepts.nameless_error("attributes", sorted(attributes), "Give each node a label")
    return distinct.categories()


def _below(
    parent: Any, parent_id: str | None, path: tuple[str, ...], uses: Counter[str]
) -> Iterator[tuple[int, Category]]:
    for node in parent.xpath("*[local-name()='isComposedBy']/*[local-name()='node']"):
        identifier, name = clean(node.get("id", "")), clean(node.get("label", ""))
        # DSpace stores the path and needs no id, so that may be missing or repeated.
        if not identifier or uses[match_key(identifier)] > 1:
            identifier = re.sub(r"\|", "/", "::".join((*path, name)))
        # The Norwegian Science Index ends each label with its id: "Physics: 430".
        caption = name.removesuffix(f": {identifier}")
        category = Category(
            identifier,
            name or identifier,
            clean(" ".join(map(xml_stream.text_of, node.iterchildren("{*}hasNote")))),
            synonyms=(caption,) if caption != name else (),
            parents=(parent_id,) if parent_id else (),
            grouping=node.get("selectable", "").lower() == "false",
        )
        yield node.sourceline, category
        yield from _below(node, identifier, (*path, name), uses)
