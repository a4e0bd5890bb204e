"""MeSH's descriptors in the XML or ASCII of the National Library of Medicine, or a translation."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from kbq.errors import InputError
from kbq.formats import xml_stream
from kbq.formats.marc_vocabularies import GENRES, TOPICS
from kbq.formats.schemes import concepts
from kbq.records import Category, Label
from kbq.subjects import Form
from kbq.text import Lines, clean

_ADDRESS = "http://id.nlm.nih.gov/mesh/"
_NEW_RECORD = "*NEWRECORD"
_KINDS = {"2": GENRES, "4": "651"}  # by a descriptor's class

_Descriptor = tuple[int, Category, list[str]]  # with its line, and its tree numbers


def is_ascii(lines: Lines) -> bool:
    return lines.head.startswith(_NEW_RECORD)


def read(lines: Lines) -> list[Category]:
    return _in_trees(map(_from_xml, xml_stream.elements(lines, ["DescriptorRecord"])))


def read_ascii(lines: Lines) -> list[Category]:
    return _in_trees(_from_ascii(line, values) for line, values in _ascii_records(lines))


def _in_trees(descriptors: Iterable[_Descriptor]) -> list[Category]:
    distinct = concepts.Distinct()
    at_number: dict[str, str] = {}
    for line, category, numbers in descriptors:
        distinct.add(line, category)
        at_number |= dict.fromkeys(numbers, category.id)
    named = {category.name: category.id for category in distinct.categories()}
    known = {category.id for category in distinct.categories()}
    return [
        replace(
            descriptor,
            parents=tuple(
                dict.fromkeys(at_number[n] for n in descriptor.parents if n in at_number)
            ),
            related=tuple(
                filter(
                    known.__contains__, (named.get(other, other) for other in descriptor.related)
                )
            ),
        )
        for descriptor in distinct.categories()
    ]


def _ascii_records(lines: Lines) -> Iterator[tuple[int, defaultdict[str, list[str]]]]:
    start, values = 0, defaultdict[str, list[str]](list)
    for line in lines:
        lines.refuse_garbled([line])
        key, equals, value = map(clean, line.partition("="))
        if key == _NEW_RECORD:
            if start:
                yield start, values
            start, values = lines.number, defaultdict(list)
        elif equals and value:
            values[key].append(value)
    yield start, values


def _from_ascii(line: int, values: defaultdict[str, list[str]]) -> _Descriptor:
    if values["RECTYPE"] not in ([], ["D"]):
        raise InputError(f"line {line:,}: this is no descriptor. Load MeSH's file of descriptors.")
    if not (values["MH"] and values["UI"]):
        raise InputError(
            f"line {line:,}: the record lacks its MH or UI, and may be cut off. Get a whole copy."
        )
    terms = (entry.partition("|")[0] for entry in (*values["PRINT ENTRY"], *values["ENTRY"]))
    labels = [Label(values["MH"][0], "en", "preferred")]
    labels += [Label(term, "en", "alternative") for term in terms]
    notes = [(note, "en") for note in values["MS"]]
    kind = next(iter(values["DC"]), "")
    return (
        line,
        _category(values["UI"][0], kind, labels, notes, values["MN"], values["FX"]),
        values["MN"],
    )


def _from_xml(record: Any) -> _Descriptor:
    numbers = _texts(record, "TreeNumberList/TreeNumber")
    identifier = clean(record.findtext("DescriptorUI", ""))
    language = concepts.language_of(record.getparent().get("LanguageCode"))
    names = _texts(record, "DescriptorName/String")
    labels = [Label(name, language, "preferred") for name in names]
    for term in record.iterfind("ConceptList/Concept/TermList/Term"):
        text, is_permuted = clean(term.findtext("String", "")), term.get("IsPermutedTermYN") == "Y"
        labels.append(Label(text, language, "hidden" if is_permuted else "alternative"))
    notes = _texts(record, "ConceptList/Concept[@PreferredConceptYN='Y']/ScopeNote")
    kind, related = (
        record.get("DescriptorClass", ""),
        _texts(record, "SeeRelatedList//DescriptorUI"),
    )
    described = [(note, language) for note in notes]
    return (
        record.sourceline,
        _category(identifier, kind, labels, described, numbers, related),
        numbers,
    )


def _category(
    identifier: str,
    kind: str,
    labels: list[Label],
    notes: Iterable[concepts.Note],
    numbers: Sequence[str],
    related: Sequence[str],
) -> Category:
    """Make a category whose parents are still tree numbers."""
    category = concepts.category_of(
        identifier,
        labels + [Label(number, "", "hidden") for number in numbers[1:]],
        notes,
        uri=_ADDRESS + identifier,
        notation=next(iter(numbers), None),
        parents=tuple(number.rpartition(".")[0] for number in numbers),
        related=tuple(related),
    )
    form = Form(_KINDS.get(kind, TOPICS), " ", (("a", category.name),)) if kind else None
    return replace(category, form=form)


def _texts(record: Any, path: str) -> list[str]:
    return [clean(xml_stream.text_of(element)) for element in record.iterfind(path)]
