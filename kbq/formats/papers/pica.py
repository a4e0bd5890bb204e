"""A PICA+ record as a paper, by way of the MARC 21 fields that systems/pica.toml names."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from kbq.formats.marc_vocabularies import CHAIN_KINDS, GENRES, GND, TOPICS
from kbq.formats.papers import marc, pica_records
from kbq.formats.papers.marc_subjects import PROVENANCE
from kbq.formats.papers.pica_records import PicaField
from kbq.formats.papers.raw_marc import RawField, record_of
from kbq.formats.papers.source import InputFile
from kbq.records import Deletion, Item, Record

_SYSTEM = "pica"
_SORT_MARK = re.compile(r"(?<=\w['’]) @|(?<![^\s'’\"„»(\[.-])@(?=\S)")
# What a catalogue shows for a link: the name, with the kind of its record or its number.
_EXPANSION = re.compile(
    r"(?:--\w+--:? ?)?(?:\|\w\|)?(.*?)(?: \[(T\w+)\].*|(?: ;)? ID: ?(\S+).*)?", re.S
)
_NUMBER = re.compile(r"[A-Z]{1,3} \d[^\s$:]*|[^\s$:]+")
_UNLINKED = re.compile(r"[:|]([a-z])[ |] ?(.+)|([fgpstz]) ([A-ZÄÖÜ\d].*)")
_UNLINKED_KINDS = {"f": GENRES, "g": "651", "p": "600", "t": "630", "z": "648"}
_BY_MACHINE = RawField(PROVENANCE, "0 ", [("8", "1")])
_MACHINE_STW, _LAST_STW = range(30, 40), 48  # occurrences of 045D


class _Mapping(NamedTuple):
    marc: str
    codes: str = ""
    kind: str = ""
    source: str = ""


def read(source: InputFile) -> Iterator[Item]:
    source.unit = "record"
    return (item_of(*record, source) for record in pica_records.from_text(source.lines))


def item_of(place: int, fields: Sequence[PicaField], source: InputFile) -> Item:
    first = {field.tag: field for field in reversed(fields)}
    number, kind = (first[tag].get("0") if tag in first else "" for tag in ("003@", "002@"))
    status, is_authority = "d" if "001E" in first else "n", kind.startswith("T")
    translated = [RawField("001", data=number), *_titles(fields), _BY_MACHINE]
    for field in fields:
        translated += (_in_its_script(made, field) for made in _translated(field))
    item = marc.item_of(
        place, record_of(f"00000{status}{'z' if is_authority else 'a'}", translated), source
    )
    source.system = _SYSTEM
    if isinstance(item, Deletion) and number:
        return Deletion((_SYSTEM, item.identity[1]))
    if not isinstance(item, Record):
        return item
    # Its catalogue's MARC has fields that are not read here, so it does not speak for that.
    return replace(item, catalogue=_SYSTEM, namespace=_SYSTEM if number else item.namespace)


def _titles(fields: Sequence[PicaField]) -> Iterator[RawField]:
    """A volume may have no title but that of its set, and a part adds its own to the whole's."""
    for tag in ("021A", "036C", "021B"):
        if titles := [field for field in fields if field.tag == tag]:
            break
    for title in titles:
        parts = [
            field for field in fields if field.tag == "021C" and field.get("U") == title.get("U")
        ]
        subfields = [
            pair
            for field in (title, *parts)
            for pair in _coded(field, "aa db ln" if field is title else "ln ap")
        ]
        yield _in_its_script(RawField("245", subfields=subfields), title)
        yield from (RawField("246", " 1", [("a", _unmarked(text))]) for text in title.every("f"))


def _translated(field: PicaField) -> Iterator[RawField]:
    if (mapping := _mappings().get(field.tag)) is None:
        return
    tag, indicators = mapping.marc[:3], mapping.marc[4:].replace("_", " ")
    if field.tag == "044N" and field.get("i"):
        mapping = _Mapping(TOPICS, kind="heading")
    elif field.tag == "045G" and field.get("e"):  # the National Library's has a whole Dewey number
        tag, mapping = "082", mapping._replace(source="")
    source = field.get("i").lower() if mapping.source != "local" else ""
    source = mapping.source or {"bk": "bkl", "jel": "jelc"}.get(source, source)
    marks = [*([("2", source)] if source else []), *([("8", "1")] if _is_by_machine(field) else [])]
    if mapping.kind == "name":
        roles = field.every("4") or field.every("B")
        yield RawField(
            tag,
            subfields=[
                *_name(field, is_person=tag.endswith("00")),
                *(("4", role) for role in roles),
            ],
        )
    elif mapping.kind == "number":
        shown = _NUMBER.match(field.get("8"))
        numbers = [text for code in mapping.codes for text in field.every(code)]
        for number in numbers or ([shown[0]] if shown else []):
            yield RawField(tag, subfields=[("a", number), *marks])
    elif mapping.kind == "heading":
        if not (field.tag == "045D" and field.occurrence > _LAST_STW):
            yield from (
                made._replace(subfields=[*made.subfields, *marks])
                for made in _headings(field, source)
            )
    else:
        stated = field.get("N") if tag == TOPICS else ""
        yield RawField(
            stated if re.fullmatch("6[0-9]{2}", stated) else tag,
            indicators,
            _coded(field, mapping.codes),
        )


def _headings(field: PicaField, source: str) -> Iterator[RawField]:
    shown, shown_kind, shown_id = _expansion(field)
    kinds = (*field.every("7"), *field.every("V"), shown_kind)
    tag = next(
        (CHAIN_KINDS.get(kind[1], TOPICS) for kind in kinds if re.match("T[a-z]", kind)), TOPICS
    )
    cited = [text.partition("/")[2] for text in (*field.every("7"), shown_id) if "/" in text]
    ids = [("0", text) for text in cited or field.every("0")][:1]
    if field.tag == "041A" and field.occurrence % 10 >= 8 and not field.get("9"):
        return  # a note on the chain
    if field.get("9") or ids:
        name = _name(field, is_person=tag == "600" or bool(field.get("DP")))
        yield RawField(tag, " 7", [*(name or [("a", shown or field.get("9"))]), *ids])
        return
    for code, text in field.subfields:
        unlinked = _UNLINKED.fullmatch(text) if source == GND else None
        kind, text = filter(None, unlinked.groups()) if unlinked else (code, text)
        if code in "agz":
            yield RawField(_UNLINKED_KINDS.get(kind, TOPICS), " 7", [("a", _unmarked(text))])


def _name(field: PicaField, *, is_person: bool) -> list[tuple[str, str]]:
    """Give the subfields of a name that is spelt out, or else shown for a link."""
    if is_person and (family := field.get("aPA" if field.get("D") else "aP")):
        given = " ".join(filter(None, (field.get("dD"), field.get("cC"))))
        return [("a", _unmarked(f"{family}, {given}" if given else family))]
    if field.get("a"):
        return _coded(field, "aa bb gg xx")
    main, *parts = _expansion(field)[0].split("$")
    further = [(part[0], part[1:]) for part in parts if part[:1] in ("b", "g", "x")]
    return [("a", _unmarked(re.sub(r" \*[^*]*\*", "", main))), *further] if main else []


def _expansion(field: PicaField) -> tuple[str, str, str]:
    found = _EXPANSION.fullmatch(field.get("8")[:1000])
    name, kind, number = found.groups("") if found else ("", "", "")
    return name, kind, number


def _is_by_machine(field: PicaField) -> bool:
    """$k names a process, as the National Library's $E does, and coli-conc maps other numbers."""
    is_mapped = any(source.startswith("coli-conc") for source in field.every("A"))
    is_stw = field.tag == "045D" and field.occurrence in _MACHINE_STW
    return bool(field.get("k") or field.get("E") in ("m", "a") or is_mapped or is_stw)


def _in_its_script(made: RawField, field: PicaField) -> RawField:
    if field.get("U") in ("", "Latn"):
        return made
    return made._replace(tag="880", subfields=[("6", made.tag), *made.subfields])


def _coded(field: PicaField, pairs: str) -> list[tuple[str, str]]:
    codes = {pair[0]: pair[1] for pair in pairs.split()}
    return [(codes[code], _unmarked(text)) for code, text in field.subfields if code in codes]


def _unmarked(text: str) -> str:
    """An @ stands before the first word that sorts."""
    return _SORT_MARK.sub("", text) if "@" in text else text


@cache
def _mappings() -> dict[str, _Mapping]:
    file = Path(__file__).with_name("systems") / f"{_SYSTEM}.toml"
    return {tag: _Mapping(**entry) for tag, entry in tomllib.loads(file.read_text("utf-8")).items()}
