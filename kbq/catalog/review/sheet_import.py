"""Records the decisions in a review sheet. A row with a problem costs only itself."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from kbq.catalog.models.suggesting import Judges
from kbq.catalog.papers import search
from kbq.catalog.papers.identities import Register
from kbq.catalog.review.audits import audit_of
from kbq.catalog.review.deciding import Review, StaleError, reviewing
from kbq.catalog.review.decision_cell import Offer, parts
from kbq.catalog.review.refs import Ref, digests
from kbq.catalog.schemes.scheme import choose_scheme
from kbq.db import papers
from kbq.db.engine import Database, Tx
from kbq.db.papers import Paper
from kbq.errors import BadInputError, ConflictError, KbqError, NotFoundError
from kbq.formats.tables.rows import Row
from kbq.formats.tags.review_sheet import readings
from kbq.records import Record, Rejection
from kbq.results.review import PROBLEMS_AS_WARNINGS, RowProblem, SheetImport

_ROWS_PER_LOCK = 100
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?|\d+[-/.]\w{1,3}([-/.]\d+)?", re.IGNORECASE)
_PROBLEMS = {
    StaleError: "stale",
    ConflictError: "conflicts",
    BadInputError: "invalid",
    NotFoundError: "invalid",
}
_Value = TypeVar("_Value")


class _Answer(NamedTuple):
    line: int
    paper: Paper
    ref: Ref | None
    suggested: list[str]
    chosen: list[str]
    reviewer: str


@dataclass
class _Tally:
    counts: Counter[str] = field(default_factory=Counter)
    problems: list[RowProblem] = field(default_factory=list)

    @contextmanager
    def row(self, line: int) -> Iterator[None]:
        try:
            yield
        except tuple(_PROBLEMS) as error:
            kind = next(name for one, name in _PROBLEMS.items() if isinstance(error, one))
            self.counts[kind] += 1
            self.problems.append(RowProblem(line=line, kind=kind, cause=str(error)))


def record(
    db: Database,
    judges: Judges,
    scheme_name: str | None,
    rows: Sequence[Row | Rejection],
    reviewer: str,
    *,
    overrule: bool,
) -> SheetImport:
    """A few rows at a time, read before the write lock is taken, so that others get their turn."""
    tally = _Tally()
    for start in range(0, len(rows), _ROWS_PER_LOCK):
        with db.read() as tx:
            some = rows[start : start + _ROWS_PER_LOCK]
            answers = _answers(Review.of(tx, judges, scheme_name), some, tally)
        if not answers:
            continue
        with db.write() as tx, reviewing(tx, judges, scheme_name) as review:
            present = papers.by_ids(tx, [one.paper.id for one in answers])
            for one, paper in zip(answers, present, strict=True):
                with tally.row(one.line):
                    decided = review.decide(
                        paper,
                        one.chosen,
                        reviewer=one.reviewer or reviewer,
                        overrule=overrule,
                        ref=one.ref,
                        suggested=one.suggested,
                    )
                    tally.counts["recorded" if decided.recorded else "unchanged"] += 1
    with db.read() as tx:
        audit = audit_of(tx, choose_scheme(tx, scheme_name))
    problems = sorted(tally.problems, key=lambda one: one.line)
    return SheetImport(
        rows=tally.counts.total(),
        **tally.counts,
        problems=problems,
        audit=audit,
        warnings=[f"Line {one.line:,}: {one.cause}" for one in problems[:PROBLEMS_AS_WARNINGS]],
    )


def unrecorded(review: Review, rows: Sequence[Row | Rejection]) -> int:
    """How many rows an import would record, now or once they are mended."""
    tally = _Tally()
    for one in _answers(review, rows, tally):
        with tally.row(one.line):
            tally.counts["new"] += review.check(one.paper, one.chosen, one.ref, overrule=False)
    return tally.counts["new"] + tally.counts["invalid"]


def _answers(review: Review, rows: Sequence[Row | Rejection], tally: _Tally) -> list[_Answer]:
    answers = []
    for row in rows:
        with tally.row(row.line):
            if isinstance(row, Rejection):
                raise BadInputError(f"{row.cause}.")
            if row.values.get("decision"):
                answers.append(_answer(review, row))
            else:
                tally.counts["undecided"] += 1
    return answers


def _answer(review: Review, row: Row) -> _Answer:
    """Makes sense of cells as people type them and spreadsheets change them."""
    cells = {name: str(value) for name, value in row.values.items()}
    paper, ref = _paper(review, cells)
    suggested = _suggested(review, cells.get("suggested"), paper, ref)
    shown = " | ".join(filter(None, map(cells.get, ("names", "alternatives"))))
    chosen = _either_reading(Offer(review.judge.scheme, suggested, shown).chosen, cells["decision"])
    return _Answer(row.line, paper, ref, suggested, chosen, readings(cells.get("reviewer", ""))[0])


def _paper(review: Review, cells: dict[str, str]) -> tuple[Paper, Ref | None]:
    ref, written = Ref.parse(cells.get("ref", "")), cells.get("id", "")
    for paper in papers.fetch(review.tx, papers.with_ids(review.tx, [ref.paper_id])) if ref else ():
        fits = any(
            one in ("", paper.external_id) or _could_be_mangled(paper.external_id, one)
            for one in readings(written)
        )
        if ref and fits and review.is_about(ref, paper):
            return paper, ref
    named = _either_reading(lambda one: search.find(review.tx, one), written)
    return _described(review.tx, named, cells, ref), None


def _described(tx: Tx, named: Paper, cells: dict[str, str], ref: Ref | None) -> Paper:
    """Of the papers that have had this id, the one that the reviewer saw."""
    seen = Record(0, named.external_id, cells.get("title"), cells.get("abstract"))
    identity, text = digests(named)
    if seen.title or seen.abstract:
        if paper := Register(tx, [seen]).find(seen):
            return paper
    elif not (ref and ref.identity == identity and ref.text != text):
        return named
    raise StaleError(
        f'{named.external_id} is now another work than the row describes: "{named.title[:80]}". '
        "Export a new sheet."
    )


def _suggested(review: Review, cell: str | None, paper: Paper, ref: Ref | None) -> list[str]:
    """What the reviewer saw, whatever the active model says by now."""
    scheme = review.judge.scheme
    if cell is None or (ref and _NUMBER.fullmatch(cell)):  # a spreadsheet may have changed it
        written = review.suggested_for(paper, ref)
        edited = cell and scheme.match(cell) and not any(_same_number(cell, t) for t in written)
        if written and not edited:
            return written
    return _either_reading(lambda text: [scheme.find(one).id for one in parts(text)], cell or "")


def _either_reading(understand: Callable[[str], _Value], cell: str) -> _Value:
    likeliest, *others = readings(cell)
    try:
        return understand(likeliest)
    except KbqError:
        for other in others:
            with suppress(KbqError):
                return understand(other)
        raise


def _could_be_mangled(identifier: str, written: str) -> bool:
    return bool(_NUMBER.fullmatch(identifier) and _NUMBER.fullmatch(written.replace(" ", "")))


def _same_number(one: str, other: str) -> bool:
    try:
        return float(one.replace(",", ".")) == float(other)
    except ValueError:
        return False
