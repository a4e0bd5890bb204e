"""Statements over many rows, without SQLAlchemy's per-row work."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import orjson
from sqlalchemy import ColumnElement, Table, any_, cast, func, literal, select
from sqlalchemy.dialects.postgresql import ARRAY

from kbq.db.engine import Tx


def among(tx: Tx, column: ColumnElement[Any], values: Iterable[Any]) -> ColumnElement[bool]:
    """`column IN values` with a single parameter, so there is no limit on their number."""
    if tx.dialect.name == "postgresql":
        return column == any_(cast(list(values), ARRAY(column.type)))
    listed = func.json_each(literal(orjson.dumps(list(values)).decode())).table_valued("value")
    return column.in_(select(listed.c.value))


def insert_rows(
    tx: Tx,
    table: Table,
    rows: Sequence[tuple[Any, ...]],
    *,
    existing: Literal["fail", "keep", "replace"] = "fail",
) -> None:
    """Insert tuples of plain values in the table's column order. Keys must not repeat."""
    if not rows:
        return
    names = [column.name for column in table.columns]
    keys = [column.name for column in table.primary_key]
    updates = ", ".join(f"{name} = excluded.{name}" for name in names if name not in keys)
    on_conflict = {
        "fail": "",
        "keep": "ON CONFLICT DO NOTHING",
        "replace": f"ON CONFLICT ({', '.join(keys)}) DO UPDATE SET {updates}",
    }[existing]
    into = f"INSERT INTO {table.name} ({', '.join(names)})"
    if tx.dialect.name == "postgresql":
        kinds = (one.type.compile(tx.dialect).partition(" COLLATE")[0] for one in table.columns)
        arrays = ", ".join(f"%b::{kind}[]" for kind in kinds)
        by_column = tuple(list(values) for values in zip(*rows, strict=True))
        tx.exec_driver_sql(f"{into} SELECT * FROM unnest({arrays}) {on_conflict}", by_column)
    else:
        marks = ", ".join("?" * len(names))
        tx.exec_driver_sql(f"{into} VALUES ({marks}) {on_conflict}", list(rows))


def to_lines(values: Iterable[str]) -> str:
    """A list as a text column. Cleaned values hold no line breaks."""
    return "\n".join(values)


def from_lines(text: str) -> list[str]:
    return text.split("\n") if text else []
