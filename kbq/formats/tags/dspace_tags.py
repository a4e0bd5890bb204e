"""A paper's tags as the values of a cell in DSpace's batch metadata editing.

DSpace replaces a column's values by those in the file, and leaves other columns alone. So a cell
repeats what the item had there, and a row whose cell DSpace would read otherwise is not written.
"""

import re
from collections.abc import Mapping

from kbq.errors import ArgumentError
from kbq.formats.papers import dspace
from kbq.formats.papers.paths import key_of
from kbq.formats.tags.held import Change
from kbq.records import Category, Tagged, match_key
from kbq.text import UNREADABLE, clean

FIELD = dspace.TAG_FIELD
FIELD_NAME = re.compile(r"dc\.subject(\.[\w-]+)?(\[[\w*-]*\])?")
BATCH = 1000  # DSpace refuses more rows in one file, unless bulkedit.import.max.items is raised
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)

_WITH_AUTHORITY = re.compile(r"(?:(?!::).)+::(?:(?!::).)+::(?:-1|0|[1-6]00)", re.S)
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_ANY_LANGUAGE = "[*]"  # exported for values that are stored so, and a wildcard on import
_FORMULA = re.compile(r"[\t\r\n]*[=+@-]")


def check_field(field: str) -> None:
    if not FIELD_NAME.fullmatch(field):
        raise ArgumentError("`field=` must start with dc.subject, as dc.subject.other[en] does.")
    if field.endswith(_ANY_LANGUAGE):
        raise ArgumentError(
            "DSpace takes [*] for every language, and would delete the field's values in all the "
            "others. Name one language in `field=`, or none."
        )


def line(*cells: str) -> bytes:
    """A space keeps a spreadsheet from running a cell as a formula, and DSpace trims it off."""
    texts = (f" {cell}" if _FORMULA.match(cell) else cell for cell in cells)
    return ",".join('"{}"'.format(text.replace('"', '""')) for text in texts).encode() + b"\r\n"


def is_item_id(text: str) -> bool:
    """In DSpace's own file: a UUID or, before version 6, a number. Never an address or a handle."""
    return bool(re.fullmatch(r"\w[\w-]*", text))


def misreading(cell: str) -> str | None:
    """Why loading this cell would not give back the values that it was exported from."""
    values = cell.split("||") if "::" in cell else ()
    if any("::" in one and not _WITH_AUTHORITY.fullmatch(one) for one in values):
        return 'has a value with "::", such as a path, which DSpace would cut there'
    if "|||" in cell:
        return 'has a "|" next to a separator, so DSpace would split its values elsewhere'
    if _CONTROL.search(cell):
        return "has a control character, which can break DSpace's index and its OAI-PMH replies"
    if UNREADABLE in cell:
        return "has a character that could not be read"
    return None


def revised(paper: Tagged, cells: Mapping[str, str], field: str) -> tuple[str, Change]:
    """Give the field's cell with the paper's tags. `cells` are the item's, by column."""
    old = values = list(filter(None, cells[field].split("||")))
    wanted = {*map(_key, paper.shared_names), *(_key(tag.name) for tag in paper.released)}
    own = {_key(name) for tag in paper.borne for name in (*_spellings(tag), *tag.former_names)}
    if field == FIELD:  # people type their keywords into the others
        values = [value for value in old if _name(value) not in own - wanted]
    others = (
        cell for name, cell in cells.items() if name != field and key_of(name) == key_of(field)
    )
    present = set(map(_name, [*values, *"||".join(others).split("||")]))
    missing = [tag for tag in paper.released if present.isdisjoint(map(_key, _spellings(tag)))]
    new = list(filter(None, dict.fromkeys(_value(tag.name) for tag in missing)))
    kept = (tag for tag in paper.borne if field != FIELD or tag in paper.released)
    before, after = (frozenset(tag.id for tag in tags) for tags in (paper.borne, (*kept, *missing)))
    return cells[field] if values + new == old else "||".join(values + new), Change(before, after)


def _spellings(category: Category) -> list[str]:
    return list(filter(None, (category.name, *category.names().values(), category.uri)))


def _value(name: str) -> str:
    """Without what DSpace takes for separators."""
    return re.sub(r"([|:])\1+", r"\1", clean(name)).strip("| ")


def _key(name: str) -> str:
    return match_key(_value(name))


def _name(value: str) -> str:
    """A controlled value is followed by "::authority::confidence"."""
    return match_key(value.partition("::")[0])
