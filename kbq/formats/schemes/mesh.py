"""MeSH's descriptors in the XML of the National Library of Medicine, and its translations."""

from dataclasses import replace
from typing import Any

from kbq.formats import xml_stream
from kbq.formats.schemes import concepts
from kbq.records import Category, Label
from kbq.text import Lines, clean

_ADDRESS = "http://id.nlm.nih.gov/mesh/"


def read(lines: Lines) -> list[Category]:
    distinct = concepts.Distinct()
    at_number: dict[str, str] = {}
    for record in xml_stream.elements(lines, ["DescriptorRecord"]):
        numbers = _texts(record, "TreeNumberList/TreeNumber")
        category = _category(record, numbers)
        distinct.add(record.sourceline, category)
        at_number |= dict.fromkeys(numbers, category.id)
    known = {category.id for category in distinct.categories()}
    return [
        replace(
            descriptor,
            parents=tuple(
                dict.fromkeys(at_number[n] for n in descriptor.parents if n in at_number)
            ),
            related=tuple(other for other in descriptor.related if other in known),
        )
        for descriptor in distinct.categories()
    ]


def _category(record: Any, numbers: list[str]) -> Category:
    """Read a descriptor as a category whose parents are still tree numbers."""
    identifier = clean(record.findtext("DescriptorUI", ""))
    language = concepts.language_of(record.getparent().get("LanguageCode"))
    names = _texts(record, "DescriptorName/String")
    labels = [Label(name, language, "preferred") for name in names]
    for term in record.iterfind("ConceptList/Concept/TermList/Term"):
        text, is_permuted = clean(term.findtext("String", "")), term.get("IsPermutedTermYN") == "Y"
        labels.append(Label(text, language, "hidden" if is_permuted else "alternative"))
    notes = _texts(record, "ConceptList/Concept[@PreferredConceptYN='Y']/ScopeNote")
    return concepts.category_of(
        identifier,
        labels + [Label(number, "", "hidden") for number in numbers[1:]],
        [(note, language) for note in notes],
        uri=_ADDRESS + identifier,
        notation=next(iter(numbers), None),
        parents=tuple(number.rpartition(".")[0] for number in numbers),
        related=tuple(_texts(record, "SeeRelatedList//DescriptorUI")),
    )


def _texts(record: Any, path: str) -> list[str]:
    return [clean(xml_stream.text_of(element)) for element in record.iterfind(path)]
