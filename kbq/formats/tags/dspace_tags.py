"""Tags out as a CSV file for DSpace's batch metadata editing.

DSpace replaces a column's values by those in the file, and leaves other columns alone. So a cell
repeats what the item had there, and a row whose cell DSpace would read otherwise is not written.
"""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import IO

from kbq.formats.papers.paths import key_of
from kbq.formats.tags.held import UnsafeError
from kbq.records import AT_FIRST, RELEASED, Category, Tagged, match_key
from kbq.text import UNREADABLE, clean

SUBJECT_FIELDS = "dc.subject"  # ingest remembers the columns whose names start so
FIELD = f"{SUBJECT_FIELDS}.classification"
FIELD_NAME = re.compile(r"dc\.subject(\.[\w-]+)?(\[[\w*-]*\])?")
ANY_LANGUAGE = "[*]"  # exported for values that are stored so, and a wildcard on import
BATCH = 1000  # DSpace refuses more rows in one file
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)

_WITH_AUTHORITY = re.compile(r"(?:(?!::).)+::(?:(?!::).)+::(?:-1|0|[1-6]00)", re.S)
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def write(rows: Iterable[Sequence[str]], out: IO[str]) -> None:
    csv.writer(out, quoting=csv.QUOTE_ALL).writerows(rows)


def row_of(paper: Tagged, field: str) -> list[str]:
    """From what the item had at its last ingest. It may raise `UnsafeError`."""
    cells: dict[str, str] = paper.origin.get("dspace", {})
    item_id = next((cell.strip() for name, cell in cells.items() if key_of(name) == "id"), paper.id)
    if not (is_item_id(item_id) if cells else UUID.fullmatch(item_id)):
        raise UnsafeError(
            "its id is not that of a DSpace item, so DSpace would refuse the whole file. "
            "With `into=FILE`, kbq finds items by handle and DOI"
        )
    # Of an item that did not come from DSpace's own file, any subject may be in that field.
    assumed = {field: "||".join({match_key(one): one for one in paper.subjects}.values())}
    cell = revised(paper, cells or assumed, field, may_remove=bool(cells))
    if cause := misreading(cell):
        raise UnsafeError(f"{field} {cause}")
    return [item_id, cell]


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


def is_formula(cell: str) -> bool:
    return cell.lstrip().startswith(("=", "+", "-", "@"))


def revised(paper: Tagged, cells: Mapping[str, str], field: str, *, may_remove: bool = True) -> str:
    """The field's cell with the paper's tags. `cells` are the item's, by column."""
    old = values = list(filter(None, cells.get(field, "").split("||")))
    # Only in kbq's own field is it safe to take a value for a tag that kbq once gave.
    if may_remove and field == FIELD and (outdated := _outdated_names(paper)):
        values = [one for one in old if _name(one) not in outdated]
    others = (
        cell for name, cell in cells.items() if name != field and key_of(name) == key_of(field)
    )
    present = set(map(_name, [*values, *"||".join(others).split("||")]))
    tags = paper.categories if paper.verdict.status in RELEASED else []
    new = (_value(tag.name) for tag in tags if present.isdisjoint(map(_key, _spellings(tag))))
    values = [*values, *filter(None, dict.fromkeys(new))]
    return cells.get(field, "") if values == old else "||".join(values)


def _outdated_names(paper: Tagged) -> set[str]:
    """Withdrawn and renamed tags, but for what the item had before kbq knew it."""
    names = [category.name for category in paper.withdrawn]
    names += [name for one in (*paper.withdrawn, *paper.categories) for name in one.former_names]
    at_first = paper.origin.get(AT_FIRST)
    own = set(map(_name, paper.subjects if at_first is None else at_first.split("||")))
    tags = paper.categories if paper.verdict.status in RELEASED else []
    current = (*paper.other_tags, *(category.name for category in tags))
    return set(map(_key, names)) - own - set(map(_key, current))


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
