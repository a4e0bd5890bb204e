"""MARC in JSON, which nearly every program spells in its own way."""

from collections.abc import Iterator
from typing import Any

from kbq.formats.papers.raw_marc import RawField, indicators_of, record_of

_LISTS = (
    *("controlfield", "controlfields", "datafield", "datafields"),
    *("fields", "varfields", "record"),
)
_TEXTS = ("content", "data", "value", "text", "t", "")
_SIERRA_LEADER = "_"  # its field group


def is_object(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    if "leader" in value and isinstance(value.get("fields"), list):
        return True
    keys = _bare(value)
    if keys.keys().isdisjoint(_LISTS):
        return False
    # Where nothing else says that it is MARC, a field must look it.
    return any(
        field.tag.isdigit() and len(field.tag) == 3 and field.subfields for field in _fields(keys)
    )


def records_in(value: Any) -> list[Any]:
    """Give the records of MARCXML that a program has turned into JSON, or else the value itself."""
    inner = value
    for name in ("collection", "record"):
        inner = inner.get(name, inner) if isinstance(inner, dict) else inner
    listed = _listed(inner)
    return listed if inner is not value and listed and is_object(listed[0]) else [value]


def from_object(value: dict[str, Any]) -> Any:
    keys = _bare(value)
    fields = list(_fields(keys))
    if "varfields" in keys and str(keys.get("id")).isdecimal():  # Sierra's API
        fields.insert(0, RawField("907", subfields=[("a", f".b{keys['id']}a")]))
    return record_of(_text(keys.get("leader")), fields)


def _fields(record: dict[str, Any]) -> Iterator[RawField]:
    for name in _LISTS:
        for field in _listed(record.get(name)):
            if isinstance(field, list) and len(field) > 1:
                yield _from_list(field)
            elif isinstance(field, dict):
                yield from _from_mapping(field)


def _from_mapping(field: dict[str, Any]) -> Iterator[RawField]:
    keys = _bare(field)
    if keys.keys().isdisjoint(("tag", "marctag", "fieldtag")):  # the tag is the key
        for tag, content in field.items():
            yield _field(tag, _bare(content) if isinstance(content, dict) else {"data": content})
    elif keys.get("fieldtag") == _SIERRA_LEADER:
        yield _field("LDR", keys)
    elif stated := keys.get("marctag") or keys.get("tag"):
        yield _field(str(stated), keys)


def _field(tag: str, keys: dict[str, Any]) -> RawField:
    both = keys.get("ind") or keys.get("indicators") or keys.get("indicator")
    marks = list(both) if isinstance(both, str | list) else [keys.get("ind1"), keys.get("ind2")]
    listed = _listed(keys.get("subfields") or keys.get("subfield"))
    subfields = [pair for subfield in listed for pair in _subfields(subfield)]
    return RawField(tag, indicators_of(*[*marks, "", ""][:2]), subfields, _text(keys))


def _subfields(subfield: Any) -> Iterator[tuple[str, str]]:
    if isinstance(subfield, list) and len(subfield) == 2:
        yield str(subfield[0]), _text(subfield[1])
    elif isinstance(subfield, dict):
        keys = _bare(subfield)
        if code := keys.get("code") or keys.get("tag") or keys.get("name"):
            yield str(code), _text(keys)
        else:  # the code is the key
            yield from (
                (code, _text(text)) for code, texts in subfield.items() for text in _listed(texts)
            )


def _from_list(field: list[Any]) -> RawField:
    """Read MARC-HASH, or Catmandu's flat lists, in which "_" is the code of a control field."""
    tag, *rest = field
    if len(rest) < 3:
        return RawField(str(tag), data=_text(rest[0]))
    first, second, *parts = rest
    pairs = (
        parts[0]
        if isinstance(parts[0], list)
        else map(list, zip(parts[::2], parts[1::2], strict=False))
    )
    subfields = [pair for listed in pairs for pair in _subfields(listed)]
    data = "".join(text for code, text in subfields if code == "_")
    coded = [subfield for subfield in subfields if subfield[0] != "_"]
    return RawField(str(tag), indicators_of(first, second), coded, data)


def _text(value: Any) -> str:
    if isinstance(value, dict):
        keys = _bare(value)
        value = next((keys[key] for key in _TEXTS if isinstance(keys.get(key), str)), "")
    return value if isinstance(value, str) else ""


def _bare(value: dict[str, Any]) -> dict[str, Any]:
    """Converters from XML put a mark before the name of an attribute, or of the text."""
    return {key.lstrip("@#$_-").lower(): member for key, member in value.items()}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
