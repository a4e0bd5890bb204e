"""MARC 21 authority records, in any of its serialisations."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from kbq.errors import InputError
from kbq.formats.marc_vocabularies import GND
from kbq.formats.papers import marc_headings, marc_lines, marc_records
from kbq.formats.papers.marc_numbers import control
from kbq.formats.schemes import concepts, marc_classes
from kbq.records import Category, Label, LabelKind, match_key
from kbq.subjects import SUBDIVISIONS, text_of
from kbq.text import Lines, clean

_DELETED = "dsx"  # leader/05
_REFERENCE_OR_SUBDIVISION, _NODE_LABEL = ("b", "c", "d", "g"), "e"  # 008/09
_NOT_TEXT = "iw"
_ENGLISH_THESAURI = ("0", "1", "2", "3", "5")  # the second indicator of a linking entry
_GND_BROADER = ("obal", "obge", "obin", "obpa")
_GND_MARK = re.compile(r"^\(DE-588\)|d-nb\.info/gnd/|^rswk")
_ADDRESS = re.compile(r"(?:\(uri\)\s*)?(https?://\S+)", re.I)
_LANGUAGE = re.compile(r"(?:L:|[\w-]+/)([a-z]{2,3})")  # GND's $9 L:eng, and $2 yso/swe

Reference = tuple[str, ...]  # to another record: its numbers, then its heading


@dataclass(frozen=True)
class _Authority:
    category: Category
    numbers: list[str]  # by which other records cite it
    references: dict[str, list[Reference]]


def recognises(lines: Lines) -> bool:
    in_xml_or_json = re.search(r'<(\w+:)?(leader>|datafield )|"leader"\s*:', lines.head[:20_000])
    return marc_records.is_binary(lines) or marc_lines.is_mnemonic(lines) or bool(in_xml_or_json)


def read(lines: Lines) -> list[Category]:
    unit = "line" if lines.head.startswith(("<", "=")) else "record"
    distinct, authorities = concepts.Distinct(unit), []
    classes = marc_classes.Classes(unit)
    for number, record, damage in marc_records.entries(lines):
        place = f"{unit} {number:,}"
        if record is None:
            raise InputError(f"{place}: {damage}.")
        if marc_classes.is_class(record):
            classes.add(number, record, lines)
            continue
        if record.leader[6] not in "z " or record.get("245"):
            raise InputError(
                f"{place}: this is no authority record. Load papers with `kbq ingest`."
            )
        if authority := _authority(record, place, lines):
            distinct.add(number, authority.category)
            authorities.append(authority)
    headings = {authority.category.id: authority for authority in authorities}
    return _linked(list(headings.values())) + classes.categories()


def _authority(record: Any, place: str, lines: Lines) -> _Authority | None:
    """Read an authority record, or give None if it only refers to headings or subdivides them."""
    kind = next(((fixed.data or "")[9:10] for fixed in record.get_fields("008")), "")
    main = next(_fields(record, "1"), None)
    is_deleted = record.leader[5] in _DELETED
    if kind in _REFERENCE_OR_SUBDIVISION or (main is not None and main.tag[1] == "8"):
        return None
    vocabulary = _vocabulary(record)
    if not is_deleted and (main is None or not _heading(main, vocabulary)):
        raise InputError(f"{place}: the record has no heading (1XX).")
    language = concepts.language_of(next(iter(_values(record, "040", "b")), None))
    labels = _labels(record, main, language, vocabulary)
    lines.refuse_garbled((label.text for label in labels), f"{place}: in a heading,")
    own = [control(record, "001"), *_values(record, "010", "a"), *_values(record, "035", "a")]
    numbers = list(filter(None, map(_bare_number, own)))
    uri = next(_addresses(_values(record, "024", "a0")), None)
    if not (numbers or uri):
        raise InputError(f"{place}: the record has no control number (001).")
    notes = [
        (" ".join(map(clean, field.get_subfields("i", "a"))), language)
        for field in record.get_fields("677", "679", "680")
    ]
    matches = (match for field in _fields(record, "7") for match in field.get_subfields("0", "1"))
    category = concepts.category_of(
        numbers[0] if numbers else uri or "",
        labels,
        notes,
        order=(language, ""),
        uri=uri,
        retired=is_deleted,
        grouping=kind == _NODE_LABEL,
        close_matches=tuple(dict.fromkeys(_addresses(list(matches)))),
        form=None if main is None else marc_headings.authority_form(main, vocabulary),
    )
    return _Authority(category, [*numbers, *filter(None, [uri])], _references(record, vocabulary))


def _vocabulary(record: Any) -> str:
    """Only GND's records need to be told from others, since their $z is no subdivision."""
    marks = (
        *_values(record, "035", "a"),
        *_values(record, "024", "a0"),
        *_values(record, "040", "f"),
    )
    return GND if any(map(_GND_MARK.search, marks)) else ""


def _labels(record: Any, main: Any, language: str, vocabulary: str) -> list[Label]:
    labels = [Label(_heading(main, vocabulary), language, "preferred")] if main is not None else []
    for field in _fields(record, "4"):
        is_hidden = field.get("w", "")[3:4] in ("a", "b", "c", "d")  # "reference not displayed"
        kind: LabelKind = "hidden" if is_hidden else "alternative"
        labels.append(Label(_heading(field, vocabulary), _language(field) or language, kind))
    for field in _fields(record, "7"):  # the same heading in another thesaurus or language
        its_language = _language(field) or ("en" if field.indicator2 in _ENGLISH_THESAURI else "")
        is_name = its_language not in ("", language) and language
        labels.append(
            Label(
                _heading(field, vocabulary), its_language, "preferred" if is_name else "alternative"
            )
        )
    return labels


def _references(record: Any, vocabulary: str) -> dict[str, list[Reference]]:
    references: dict[str, list[Reference]] = {}
    for field in _fields(record, "5"):
        code, relators = field.get("w", "")[:1], field.get_subfields("4")
        is_broader = code == "g" or any(relator in _GND_BROADER for relator in relators)
        role = "parents" if is_broader else "narrower" if code == "h" else "related"
        cited = map(_bare_number, field.get_subfields("0"))
        references.setdefault(role, []).append((*cited, _heading(field, vocabulary)))
    if record.leader[5] in _DELETED:
        successors = _values(record, "682", "0") or _values(record, "682", "a")
        references["replaced_by"] = [
            (_bare_number(successor), successor.rstrip(".")) for successor in successors
        ]
    return references


def _linked(authorities: list[_Authority]) -> list[Category]:
    """References to records that are not in the file are dropped."""
    live_last = sorted(authorities, key=lambda authority: not authority.category.retired)
    known = {match_key(authority.category.name): authority.category.id for authority in live_last}
    known |= {
        match_key(n): authority.category.id for authority in live_last for n in authority.numbers
    }

    def cited(authority: _Authority, role: str) -> tuple[str, ...]:
        found = (
            next(filter(None, (known.get(match_key(text)) for text in reference)), "")
            for reference in authority.references.get(role, ())
        )
        return tuple(
            target for target in dict.fromkeys(found) if target and target != authority.category.id
        )

    categories = (
        replace(
            authority.category,
            parents=cited(authority, "parents"),
            related=cited(authority, "related"),
            replaced_by=cited(authority, "replaced_by"),
        )
        for authority in authorities
    )
    below = {authority.category.id: cited(authority, "narrower") for authority in authorities}
    return concepts.with_narrower(categories, below)


def _fields(record: Any, group: str) -> Iterator[Any]:
    """Return the headings among the fields 1XX, 4XX, 5XX or 7XX."""
    return (field for field in record.fields if field.tag[:1] == group and field.tag[1:] < "86")


def _heading(field: Any, vocabulary: str) -> str:
    if form := marc_headings.authority_form(field, vocabulary):
        return text_of(form)
    parts = ((code, clean(text)) for code, text in field.subfields if code.islower())
    joined = (
        f"{'--' if code in SUBDIVISIONS else ' '}{text}"
        for code, text in parts
        if text and code not in _NOT_TEXT
    )
    return "".join(joined).removeprefix("--").strip()


def _language(field: Any) -> str:
    marks = filter(None, map(_LANGUAGE.fullmatch, field.get_subfields("9", "2")))
    return next((concepts.language_of(mark[1]) for mark in marks), "")


def _values(record: Any, tag: str, codes: str) -> list[str]:
    return [
        clean(value) for field in record.get_fields(tag) for value in field.get_subfields(*codes)
    ]


def _addresses(values: list[str]) -> Iterator[str]:
    return (found[1] for found in map(_ADDRESS.fullmatch, map(clean, values)) if found)


def _bare_number(number: str) -> str:
    """Strip a number of the organisation that gave it, and of the spaces that pad an LCCN."""
    return re.sub(r"^\(.*?\)|\s", "", clean(number))
