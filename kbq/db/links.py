"""Which entities stand for which categories, and the pins that an admin has set."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Select, delete, func, insert, select

from kbq.db.bulk import insert_rows
from kbq.db.engine import Tx
from kbq.db.schema import categories, category_links, category_pins, kb_entities


class LinkRow(NamedTuple):
    category_id: int
    entity_id: int
    score: float
    pinned: bool


def of_scheme(tx: Tx, scheme_id: int) -> list[LinkRow]:
    query = select(category_links).where(category_links.c.category_id.in_(_members(scheme_id)))
    return list(map(LinkRow._make, tx.execute(query)))


def of_category(tx: Tx, category_id: int) -> list[LinkRow]:
    query = select(category_links).where(category_links.c.category_id == category_id)
    return list(map(LinkRow._make, tx.execute(query)))


def count_linked(tx: Tx, scheme_id: int, source: str) -> int:
    """The live categories that have a link in this source."""
    link = category_links.c
    from_source = select(kb_entities.c.id).where(kb_entities.c.source == source)
    query = select(func.count(link.category_id.distinct())).where(
        link.category_id.in_(_members(scheme_id).where(~categories.c.retired)),
        link.entity_id.in_(from_source),
    )
    return tx.scalars(query).one()


def replace_one(tx: Tx, category_id: int, rows: Sequence[LinkRow]) -> None:
    tx.execute(delete(category_links).where(category_links.c.category_id == category_id))
    insert_rows(tx, category_links, rows)


def replace_all(tx: Tx, scheme_id: int, rows: Sequence[LinkRow]) -> None:
    tx.execute(delete(category_links).where(category_links.c.category_id.in_(_members(scheme_id))))
    insert_rows(tx, category_links, rows)


def pins(tx: Tx, scheme_id: int) -> dict[int, dict[str, tuple[str, ...]]]:
    # Pins are few, so each looks up its category.
    its_scheme = select(categories.c.scheme_id).where(
        categories.c.id == category_pins.c.category_id
    )
    query = select(category_pins).where(its_scheme.scalar_subquery() == scheme_id)
    found: dict[int, dict[str, tuple[str, ...]]] = {}
    for category_id, source, names in tx.execute(query):
        found.setdefault(category_id, {})[source] = tuple(names)
    return found


def set_pins(tx: Tx, category_id: int, source: str, names: Sequence[str] | None) -> None:
    """No names pin the category to nothing. None removes the pin."""
    pin = category_pins.c
    tx.execute(delete(category_pins).where(pin.category_id == category_id, pin.source == source))
    if names is not None:
        tx.execute(
            insert(category_pins).values(category_id=category_id, source=source, names=names)
        )


def _members(scheme_id: int) -> Select[int]:
    return select(categories.c.id).where(categories.c.scheme_id == scheme_id)
