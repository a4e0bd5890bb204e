"""Orders the papers that wait for a person, and reserves them so that no two have the same one."""

import random
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from cachetools import TTLCache

from kbq.catalog.papers.search import with_status
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import decisions, doubts, labels, leases, papers, predictions
from kbq.db.engine import Database, Tx, from_lines, lock_catalog, now, to_lines
from kbq.db.leases import Lease
from kbq.db.models import learnt_from
from kbq.db.papers import Condition, Paper
from kbq.errors import ConflictError
from kbq.learning.policy.review_order import most_useful_first

WAITING_PER_AUDIT = 10
LEAST_AUDIT = 5
CANDIDATES = 20_000  # a larger backlog is sampled
SHEET_TERM = timedelta(days=14)
PAGE_TERM = timedelta(minutes=30)
_ORDER_SECONDS = 3600  # after which papers that have arrived since get their place
_MOST_AT_A_TIME = 1000


@dataclass(frozen=True)
class Backlog:
    """A backlog is those of some papers that a person should see, under the active model."""

    judge: Judge
    members: Condition

    @property
    def waiting(self) -> Condition:
        return self.members & (with_status(self.judge, "review") | self._without_a_clue)

    @property
    def auditable(self) -> Condition:
        """The model has seen the answers of the papers that it learnt from."""
        return self.members & with_status(self.judge, "automatic") & ~learnt_from(self._model_id)

    def in_order(self, tx: Tx, limit: int | None, generator: random.Random) -> list[int]:
        """Returns at least `limit` papers, if as many wait.

        Reopened decisions come first, and papers that have a label from their file last.
        """
        scheme = self.judge.scheme
        in_review, decided = with_status(self.judge, "review"), decisions.decided(scheme.id)
        labelled = labels.labelled(scheme.id)
        groups = (
            in_review & decided,
            in_review & ~decided & ~labelled,
            self._without_a_clue,
            in_review & ~decided & labelled,
        )
        chosen: list[int] = []
        for group in groups:
            if limit is None or len(chosen) < limit:
                drawn = _sample(
                    tx, self.members & group, limit and max(limit, CANDIDATES), generator
                )
                predicted = predictions.of_papers(tx, self._model_id, drawn)
                rankings = [
                    scheme.bring_up_to_date(predicted[paper_id]).ranking
                    if paper_id in predicted
                    else []
                    for paper_id in drawn
                ]
                order = most_useful_first(rankings, self.judge.policy, generator.getrandbits(32))
                chosen += [drawn[at] for at in order]
        return chosen

    def drawn_for_audit(self, tx: Tx, size: int, generator: random.Random) -> list[int]:
        return _sample(tx, self.auditable, size, generator) if size else []

    @property
    def _without_a_clue(self) -> Condition:
        return with_status(self.judge, "abstained") & ~labels.labelled(self.judge.scheme.id)

    @property
    def _model_id(self) -> int:
        return self.judge.model.id if self.judge.model else 0


class Doubts(Backlog):
    """These are the catalogued papers whose subjects are in doubt, the likeliest first."""

    @property
    def waiting(self) -> Condition:
        return self.members & doubts.doubted(self.judge.scheme.id)

    @property
    def auditable(self) -> Condition:
        return papers.NONE

    def in_order(self, tx: Tx, limit: int | None, generator: random.Random) -> list[int]:
        found = doubts.likeliest_first(tx, self.judge.scheme.id, self.members)
        return [doubt.paper_id for doubt in found]


def _sample(tx: Tx, among: Condition, size: int | None, generator: random.Random) -> list[int]:
    paper_ids = papers.ids(tx, among)
    return generator.sample(
        paper_ids, len(paper_ids) if size is None else min(size, len(paper_ids))
    )


@dataclass
class Order:
    """What this process will offer next. Only a hint: the database says whether a paper is free.

    Ordering a large backlog takes a second, which is too long to spend on every paper.
    """

    # These are kept, so that the statements which hold them are built once.
    members: Condition
    is_due: Condition  # of a lease
    is_waiting: Condition  # these two of a paper that was never reserved
    is_auditable: Condition
    waiting: list[int] = field(default_factory=list)
    audit: list[int] = field(default_factory=list)
    since_audit: int = WAITING_PER_AUDIT - LEAST_AUDIT  # so that a small backlog has one too
    lock: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def of(cls, backlog: Backlog) -> "Order":
        waiting, auditable = backlog.waiting, backlog.auditable
        fresh = ~leases.leased(backlog.judge.scheme.id)
        return cls(
            backlog.members,
            leases.of_papers(waiting, auditable),
            waiting & fresh,
            auditable & fresh,
        )

    def refill(self, tx: Tx, backlog: Backlog) -> None:
        never_reserved = backlog.members & ~leases.leased(backlog.judge.scheme.id)
        fresh, generator = replace(backlog, members=never_reserved), random.Random()
        self.waiting = fresh.in_order(tx, CANDIDATES, generator)
        self.audit = fresh.drawn_for_audit(tx, CANDIDATES // WAITING_PER_AUDIT, generator)

    def take(self, tx: Tx, *, audit: bool) -> tuple[int, bool] | None:
        """A paper, and whether it is for the audit."""
        any_waits = _trim(tx, self.waiting, self.is_waiting)
        audit_is_due = audit or (any_waits and self.since_audit >= WAITING_PER_AUDIT)
        if audit_is_due and _trim(tx, self.audit, self.is_auditable):
            self.since_audit = 0
            return self.audit.pop(0), True
        if audit or not any_waits:
            return None
        self.since_audit += 1
        return self.waiting.pop(0), False


_orders: TTLCache[object, Order] = TTLCache(32, _ORDER_SECONDS)
_arranging = threading.Lock()


def order_for(db: Database, backlog: Backlog, *what_else_it_depends_on: object) -> Order:
    scheme, model = backlog.judge.scheme, backlog.judge.model
    key = db, type(backlog), scheme.id, scheme.version, model and model.id, *what_else_it_depends_on
    with _arranging:
        if (order := _orders.get(key)) is None:
            order = _orders[key] = Order.of(backlog)
        return order


def reserve_next(
    db: Database, backlog: Backlog, order: Order, reviewer: str, *, audit: bool, skipped: bool
) -> Lease | None:
    """The paper that the reviewer has already, else one that came back, else the most useful."""
    scheme_id = backlog.judge.scheme.id

    def attempt() -> Lease | None:
        with db.write() as tx:
            lock_catalog(tx)
            at = now(tx)
            if found := leases.next_for(tx, scheme_id, reviewer, order.is_due, at, skipped=skipped):
                return reserve(tx, scheme_id, found.paper_id, reviewer, audit=found.audit)
            if (taken := order.take(tx, audit=audit)) is None:
                return None
            lease = Lease(scheme_id, taken[0], reviewer, False, taken[1], at + PAGE_TERM)
            leases.add(tx, [lease])
            return lease

    with order.lock:
        if lease := attempt():
            return lease
        with db.write() as tx:
            leases.remove_lapsed(tx, before=now(tx) - SHEET_TERM)
        with db.read() as tx:
            order.refill(tx, backlog)
        return attempt()


def reserve(
    tx: Tx,
    scheme_id: int,
    paper_id: int,
    reviewer: str,
    *,
    audit: bool,
    term: timedelta = PAGE_TERM,
) -> Lease:
    """Reserves a paper for the pages. With no term, it is merely the next to be offered."""
    before = leases.of_paper(tx, scheme_id, paper_id)
    skipped_by = before.skipped_by if before else ""
    lease = Lease(scheme_id, paper_id, reviewer, False, audit, now(tx) + term, skipped_by)
    leases.store(tx, scheme_id, [lease])
    return lease


def reserve_chosen(tx: Tx, scheme_id: int, paper: Paper, reviewer: str) -> Lease:
    lock_catalog(tx)
    if theirs := with_a_colleague(tx, scheme_id, paper.id, reviewer):
        raise ConflictError(whereabouts(theirs, paper))
    held = leases.of_paper(tx, scheme_id, paper.id)
    if held and held.on_sheet and held.expires_at > now(tx):
        return held
    return reserve(tx, scheme_id, paper.id, reviewer, audit=bool(held and held.audit))


def with_a_colleague(tx: Tx, scheme_id: int, paper_id: int, reviewer: str) -> Lease | None:
    """Returns the lease by which somebody else has the paper now."""
    held = leases.of_paper(tx, scheme_id, paper_id)
    is_theirs = held and held.expires_at > now(tx) and held.holder.lower() != reviewer.lower()
    return held if is_theirs else None


def whereabouts(lease: Lease, paper: Paper) -> str:
    return (
        f"{lease.holder} has {paper.external_id} {'in a sheet' if lease.on_sheet else 'open'}, "
        f"until {lease.expires_at:%Y-%m-%d %H:%M} UTC at the latest."
    )


def skip(tx: Tx, scheme_id: int, paper: Paper, reviewer: str) -> None:
    """Others may have the paper now. This reviewer gets it again only by asking."""
    lock_catalog(tx)
    if lease := leases.of_paper(tx, scheme_id, paper.id):
        if lease.holder == reviewer and not lease.on_sheet:
            lease = lease._replace(expires_at=now(tx))
        names = dict.fromkeys([*from_lines(lease.skipped_by), reviewer])
        leases.store(tx, scheme_id, [lease._replace(skipped_by=to_lines(names))])


def free_for_sheet(tx: Tx, scheme_id: int, reviewer: str | None) -> Condition:
    """A reviewer's new sheet may repeat their last one, which they may have lost."""
    others = [~leases.held_by(reviewer, on_sheet=True)] if reviewer else []
    return ~leases.leased(scheme_id, leases.running(tx), *others)


def reserve_sheet(
    tx: Tx, scheme_id: int, audit_by_paper: Mapping[int, bool], reviewer: str
) -> list[Lease]:
    until = now(tx) + SHEET_TERM
    reserved = [
        Lease(scheme_id, paper_id, reviewer, True, audit, until)
        for paper_id, audit in audit_by_paper.items()
    ]
    leases.store(tx, scheme_id, reserved)
    return reserved


def restore(tx: Tx, scheme_id: int, reserved: Sequence[Lease], earlier: Sequence[Lease]) -> None:
    """Puts the earlier leases back, except where a paper was decided or reserved again since."""
    lock_catalog(tx)
    present = leases.of_each(tx, scheme_id, [lease.paper_id for lease in reserved])
    untouched = {lease.paper_id for lease in set(reserved).intersection(present)}
    leases.remove(tx, scheme_id, untouched)
    leases.store(tx, scheme_id, [lease for lease in earlier if lease.paper_id in untouched])


def take_back(tx: Tx, reviewer: str, *, on_sheet: bool) -> int:
    lock_catalog(tx)
    return leases.end(tx, leases.held_by(reviewer, on_sheet=on_sheet))


def _trim(tx: Tx, paper_ids: list[int], condition: Condition) -> bool:
    """Drops leading papers that do not meet the condition, and tells whether any is left."""
    size = 1  # mostly the first one does
    while paper_ids:
        paper_ids[:size] = kept = papers.those_that(tx, paper_ids[:size], condition)
        if kept:
            return True
        size = min(10 * size, _MOST_AT_A_TIME)
    return False
