"""When things changed, for exports of what is new.

A change is stamped inside its transaction, and others see it only after the commit. So each stamp
is listed with a time at which it was surely to be seen.
"""

from datetime import UTC, datetime, timedelta

from sqlalchemy import Executable, func, insert, select, update

from kbq.db.engine import Tx, after_commit, among, now
from kbq.db.schema import stamps
from kbq.db.statements import built_once

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_INSERT = insert(stamps)
_UNMARKED = (
    select(stamps.c.id).where(stamps.c.visible_at.is_(None)).with_for_update(skip_locked=True)
)


def to_stamp(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def from_stamp(stamp: int) -> datetime:
    return _EPOCH + timedelta(microseconds=stamp)


def issue(tx: Tx, moment: datetime) -> int:
    """Return the stamp for a change that this transaction makes."""
    tx.execute(_INSERT, {"stamp": to_stamp(moment)})
    after_commit(tx, _mark_visible)
    return to_stamp(moment)


def first_unseen(tx: Tx, moment: datetime) -> int:
    """No change with an earlier stamp can have been missed by a reader at that time."""
    start = to_stamp(moment)
    late = stamps.c.visible_at.is_(None) | (stamps.c.visible_at >= start)
    return min(start, tx.scalar(select(func.min(stamps.c.stamp)).where(late)) or start)


def _mark_visible(tx: Tx) -> None:
    """Marks stamps as visible, also those of earlier writers who did not get to it."""
    if seen := list(tx.scalars(_UNMARKED)):
        _mark(tx, seen, to_stamp(now(tx)))


@built_once
def _mark(tx: Tx, ids: list[int], visible_at: int) -> Executable:
    return update(stamps).where(among(tx, stamps.c.id, ids)).values(visible_at=visible_at)
