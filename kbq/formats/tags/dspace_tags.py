"""Tags out as a CSV file for DSpace's batch metadata editing.

DSpace replaces a column's values by those in the file, and leaves other columns alone. So the
file has one column of subjects, whose cells repeat what the item had there.
"""

import csv
from collections.abc import Iterable
from typing import IO

from kbq.formats.papers.paths import key_of
from kbq.records import AT_FIRST, RELEASED, Tagged, match_key

SUBJECT_FIELDS = "dc.subject"  # ingest remembers the columns whose names start so
FIELD = f"{SUBJECT_FIELDS}.classification"
BATCH = 1000  # DSpace advises against more rows in one file


def write(batch: Iterable[Tagged], out: IO[str], field: str = FIELD) -> None:
    writer = csv.writer(out, quoting=csv.QUOTE_ALL)
    writer.writerow(["id", field])
    for paper in batch:
        item_id = paper.origin.get("dspace", {}).get("id", paper.id)
        writer.writerow([item_id, "||".join(filter(None, _values(paper, field)))])


def _values(paper: Tagged, field: str) -> Iterable[str]:
    cells: dict[str, str] = paper.origin.get("dspace", {})
    # Of an item that did not come from DSpace's own file, any subject may be in that field.
    existing = cells.get(field, "").split("||") if cells else paper.subjects
    values = {match_key(one): one for one in existing}
    # Only in kbq's own field is it safe to take a value for a tag that kbq once gave.
    if cells and field == FIELD:
        outdated = _outdated_names(paper)
        values = {key: one for key, one in values.items() if _name(one) not in outdated}
    in_any_language = "||".join(
        cell for name, cell in cells.items() if key_of(name) == key_of(field)
    )
    present = set(map(_name, [*existing, *in_any_language.split("||")]))
    tags = paper.categories if paper.verdict.status in RELEASED else []
    names = dict.fromkeys(tag.name.replace("||", "|").replace("::", ":") for tag in tags)
    return [*values.values(), *(name for name in names if _name(name) not in present)]


def _outdated_names(paper: Tagged) -> set[str]:
    """Withdrawn and renamed tags, but for what the item had before kbq knew it."""
    names = [category.name for category in paper.withdrawn]
    names += [name for one in (*paper.withdrawn, *paper.categories) for name in one.former_names]
    own = paper.origin.get(AT_FIRST, "").split("||")
    if paper.verdict.status in RELEASED:
        own += [category.name for category in paper.categories]
    return set(map(_name, names)) - set(map(_name, own))


def _name(value: str) -> str:
    """A controlled value is followed by "::authority::confidence"."""
    return match_key(value.partition("::")[0])
