"""Schemes and their categories."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import itemgetter
from typing import Any

import msgspec
import orjson
from sqlalchemy import (
    ColumnElement,
    Executable,
    Text,
    bindparam,
    cast,
    func,
    insert,
    literal_column,
    select,
    text,
    update,
)

from kbq.db import terms
from kbq.db.engine import Tx, among, now
from kbq.db.schema import categories, models, schemes
from kbq.db.schema.library import IRREGULAR
from kbq.db.statements import built_once
from kbq.records import DEFAULT_PRECISION, Category, Json, Label, match_key
from kbq.subjects import Form

_category = categories.c
_SCHEMES = select(schemes).order_by(schemes.c.id)
_LISTS = ("synonyms", "parents", "replaced_by", "former_names")
_DETAILS = ("labels", "descriptions", "related", "exact_matches", "close_matches", "form")
_EMPTY = {
    **dict.fromkeys(_LISTS, "'[]'"),
    "pins": "'{}'",
    **dict.fromkeys(("description", "details"), "''"),
    **dict.fromkeys(("retired", "heading", "derived"), "FALSE"),
}


@dataclass(frozen=True)
class SchemeRow:
    id: int
    name: str
    version: int
    loaded_at: datetime
    tagging: str = "primary"
    language: str | None = None  # of the names shown
    marc_field: str | None = None
    marc_source: str | None = None
    broader: bool = False  # a broader class may be given where no narrow one is sure enough
    size: int = 0  # its live categories
    numbering: str | None = None
    precision: float | None = DEFAULT_PRECISION  # None if an admin has done away with the target
    recall: float | None = None
    subdivisions: bool = False  # its headings are composed of a main heading and subdivisions
    practice: str = ""  # the digest of how the catalogue writes them, or empty if nothing is known
    digits: int | None = None  # to which derived class numbers are cut


def all_schemes(tx: Tx) -> list[SchemeRow]:
    return [SchemeRow(**row) for row in tx.execute(_SCHEMES).mappings()]


def with_stamps(tx: Tx) -> dict[SchemeRow, tuple[object, ...]]:
    """Return each scheme with all that can change in its marks and in its active model's row."""
    names = schemes.c.keys()
    return {
        SchemeRow(**dict(zip(names, row, strict=False))): row[len(names) :]
        for row in _with_stamps(tx)
    }


@built_once
def _with_stamps(tx: Tx) -> Executable:
    mark = _category.external_id + ":" + cast(_category.automatic, Text)
    marks = select(func.aggregate_strings(mark, "\n")).where(
        _category.scheme_id == schemes.c.id, _category.automatic.is_not(None)
    )
    model = models.c.id, cast(models.c.target, Text), models.c.promoted_at
    is_active = (models.c.scheme_id == schemes.c.id) & (models.c.state == "active")
    query = _SCHEMES.add_columns(*model, marks.scalar_subquery())
    return query.outerjoin(models, is_active)


def add_version(tx: Tx, name: str) -> SchemeRow:
    """Create the scheme, or raise its version."""
    raised = update(schemes).where(schemes.c.name == name)
    raised = raised.values(version=schemes.c.version + 1, loaded_at=now(tx))
    created = insert(schemes).values(name=name, version=1, loaded_at=now(tx))
    row = tx.execute(raised.returning(*schemes.c)).first()
    return SchemeRow(**(row or tx.execute(created.returning(*schemes.c)).one())._asdict())


def change(tx: Tx, scheme_id: int, **values: object) -> SchemeRow:
    changed = update(schemes).where(schemes.c.id == scheme_id).values(values)
    return SchemeRow(**tx.execute(changed.returning(*schemes.c)).one()._asdict())


def categories_of(tx: Tx, scheme_id: int) -> dict[int, Category]:
    """Return every category that the scheme ever had, by row id."""
    return _fetch(tx, _category.scheme_id == scheme_id)


def live_by_origin(tx: Tx, scheme_id: int, *, derived: bool) -> list[Category]:
    """Return the live categories that were derived from the records, or those that a file gave."""
    wanted = _category.scheme_id == scheme_id, ~_category.retired, _category.derived == derived
    return list(_fetch(tx, *wanted, as_in_file=True).values())


def ever_derived(tx: Tx, scheme_id: int) -> list[Category]:
    """Return the derived categories, retired ones too."""
    return list(_fetch(tx, _category.scheme_id == scheme_id, _category.derived).values())


def by_rows(tx: Tx, scheme_id: int, rows: Iterable[int]) -> dict[int, Category]:
    # The sum keeps SQLite from walking the scheme's index.
    return _fetch(tx, _category.scheme_id + 0 == scheme_id, among(tx, _category.id, rows))


def by_keys(
    tx: Tx, scheme_id: int, keys: Iterable[str], *, as_in_file: bool = False
) -> dict[int, Category]:
    wanted = among(tx, _category.key, keys)
    return _fetch(tx, _category.scheme_id == scheme_id, wanted, as_in_file=as_in_file)


def page(
    tx: Tx, scheme_id: int, *, after: int, limit: int | None, retired: bool
) -> dict[int, Category]:
    conditions = [_category.scheme_id + 0 == scheme_id, _category.id > after]
    if not retired:
        conditions.append(~_category.retired)
    return _fetch(tx, *conditions, limit=limit)


def keys(tx: Tx, scheme_id: int, *, retired: bool) -> set[str]:
    query = select(_category.key).where(_category.scheme_id == scheme_id)
    return set(tx.scalars(query if retired else query.where(~_category.retired)))


def irregular_keys(tx: Tx, scheme_id: int) -> frozenset[str]:
    """Returns the keys of categories that may be retired, grouping or spelled in several ways."""
    query = select(_category.key).where(_category.scheme_id == scheme_id, text(f"({IRREGULAR})"))
    return frozenset(tx.scalars(query))


def store(
    tx: Tx, scheme_id: int, added: Sequence[Category], changed: Mapping[int, Category]
) -> None:
    """Stores one batch of categories. It keeps the scheme's index in step, but not its size."""
    if changed:
        respelled = _category.respelled | (_category.external_id != bindparam("spelling"))
        tx.execute(
            update(categories).where(_category.id == bindparam("row")).values(respelled=respelled),
            [
                {"row": row, "spelling": category.id, **_values(category)}
                for row, category in changed.items()
            ],
        )
        terms.remove(tx, scheme_id, changed)
    last = tx.scalar(select(func.max(_category.id))) or 0
    if added:
        _insert(tx, scheme_id, list(map(_values, added)))
    new = select(_category.external_id, _category.id).where(
        _category.id > last, _category.scheme_id + 0 == scheme_id
    )
    rows = dict(tx.execute(new).all())
    terms.add(tx, scheme_id, {**changed, **{rows[category.id]: category for category in added}})


def _insert(tx: Tx, scheme_id: int, rows: Sequence[Json]) -> None:
    """Most columns are empty in all rows, and binding them takes longer than storing the rest."""
    empty: Json = {
        name: literal_column(constant)
        for name, constant in _EMPTY.items()
        if not any(map(itemgetter(name), rows))
    }
    given = [name for name in rows[0] if name not in empty]
    statement = insert(categories).values(scheme_id=scheme_id, **empty)
    tx.execute(statement, [{name: row[name] for name in given} for row in rows])


def marks(tx: Tx, scheme_id: int) -> dict[str, bool]:
    """Say for each category that an admin has marked whether it may be automatic."""
    marked = select(_category.external_id, _category.automatic).where(
        _category.scheme_id == scheme_id, _category.automatic.is_not(None)
    )
    return dict(tx.execute(marked).all())


def mark(tx: Tx, row_id: int, automatic: bool | None) -> None:
    tx.execute(update(categories).where(_category.id == row_id).values(automatic=automatic))


def mark_grouping(tx: Tx, row_id: int, grouping: bool | None) -> None:
    """Marks whether the category is a grouping heading. None leaves it to the scheme's file."""
    tx.execute(update(categories).where(_category.id == row_id).values(heading_mark=grouping))


def _values(category: Category) -> Json:
    details = {name: value for name in _DETAILS if (value := getattr(category, name))}
    return {name: getattr(category, name) for name in _LISTS} | {
        "key": match_key(category.id),
        "external_id": category.id,
        "uri": category.uri,
        "name": category.name,
        "description": category.description,
        "retired": category.retired,
        "pins": dict(category.pins),
        "notation": category.notation,
        "heading": category.grouping,
        "derived": category.derived,
        "details": msgspec.json.encode(details).decode() if details else "",
    }


def _fetch(
    tx: Tx, *conditions: ColumnElement[bool], as_in_file: bool = False, limit: int | None = None
) -> dict[int, Category]:
    heading = _category.heading
    query = select(
        *_category["id", "external_id", "name", "description", "retired", "uri", "notation"],
        heading if as_in_file else func.coalesce(_category.heading_mark, heading),
        *_category["derived", "details"],
        # As text, since most are empty and need no parsing.
        *(cast(_category[name], Text) for name in ("pins", *_LISTS)),
    )
    return dict(
        map(_numbered, tx.execute(query.where(*conditions).order_by(_category.id).limit(limit)))
    )


def _numbered(row: Sequence[Any]) -> tuple[int, Category]:
    row_id, id_, name, description, retired, uri, notation, grouping, derived, *rest = row
    details, pins, *lists = rest
    more = {
        field: tuple(orjson.loads(listed))
        for field, listed in zip(_LISTS, lists, strict=True)
        if listed != "[]"
    }
    return row_id, Category(
        id_,
        name,
        description,
        retired=retired,
        uri=uri,
        notation=notation,
        grouping=grouping,
        derived=derived,
        pins={}
        if pins == "{}"
        else {source: tuple(names) for source, names in orjson.loads(pins).items()},
        **(more | _details(details) if details else more),
    )


def _details(stored: str) -> Json:
    found = orjson.loads(stored)
    found["labels"] = map(Label._make, found.get("labels", ()))
    form = found.pop("form", None)
    return {
        name: value if name == "descriptions" else tuple(value) for name, value in found.items()
    } | {"form": form and msgspec.convert(form, Form)}
