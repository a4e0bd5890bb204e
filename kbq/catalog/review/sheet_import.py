"""Records the decisions in a review sheet. A row with a problem costs only itself."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from kbq.catalog.papers import search
from kbq.catalog.review.audits import audit_of
from kbq.catalog.review.deciding import Review, StaleError, reviewing
from kbq.catalog.review.refs import Ref
from kbq.db import papers
from kbq.db.engine import Tx
from kbq.db.papers import Paper
from kbq.errors import BadInputError, ConflictError, KbqError
from kbq.formats.tables.rows import Row
from kbq.records import Rejection
from kbq.results.review import PROBLEMS_AS_WARNINGS, RowProblem, SheetImport

_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?|\d+[-/.]\w{1,3}([-/.]\d+)?", re.IGNORECASE)
_SCORE = re.compile(r" \(\d+%\)$")
_PROBLEMS: dict[type[KbqError], str] = {StaleError: "stale", ConflictError: "conflicts"}


def record(
    tx: Tx,
    scheme_name: str | None,
    rows: Iterable[Row | Rejection],
    reviewer: str,
    *,
    overrule: bool,
) -> SheetImport:
    counts: Counter[str] = Counter()
    problems = []
    with reviewing(tx, scheme_name) as review:
        sheet = _Sheet(review, reviewer, overrule)
        for row in rows:
            try:
                if isinstance(row, Rejection):
                    raise BadInputError(f"{row.cause}.")
                counts[sheet.take(row)] += 1
            except KbqError as error:
                kind = _PROBLEMS.get(type(error), "invalid")
                counts[kind] += 1
                problems.append(RowProblem(line=row.line, kind=kind, cause=str(error)))
    return SheetImport(
        rows=counts.total(),
        **counts,
        problems=problems,
        audit=audit_of(tx, review.judge.scheme),
        warnings=[f"Line {one.line:,}: {one.cause}" for one in problems[:PROBLEMS_AS_WARNINGS]],
    )


@dataclass(frozen=True)
class _Sheet:
    """Makes decisions of cells as people type them and spreadsheets change them."""

    review: Review
    reviewer: str
    overrule: bool

    def take(self, row: Row) -> str:
        cells = {name: str(value) for name, value in row.values.items()}
        if not cells.get("decision"):
            return "undecided"
        paper, ref = self._paper(cells)
        suggested = self._suggested(cells, paper, ref)
        decided = self.review.decide(
            paper,
            self._chosen(cells["decision"], suggested),
            reviewer=cells.get("reviewer") or self.reviewer,
            overrule=self.overrule,
            ref=ref,
            suggested=suggested,
        )
        return "recorded" if decided.recorded else "unchanged"

    def _paper(self, cells: dict[str, str]) -> tuple[Paper, Ref | None]:
        ref, written = Ref.parse(cells.get("ref", "")), cells.get("id", "")
        if ref and 0 < ref.paper_id <= papers.last_id(self.review.tx):
            (paper,) = papers.by_ids(self.review.tx, [ref.paper_id])
            fits = written in ("", paper.external_id) or _could_be_mangled(
                paper.external_id, written
            )
            if fits and self.review.is_about(ref, paper):
                return paper, ref
        return search.find(self.review.tx, written), None

    def _suggested(self, cells: dict[str, str], paper: Paper, ref: Ref | None) -> list[str]:
        """What the reviewer saw, whatever the active model says by now."""
        cell, scheme = cells.get("suggested"), self.review.judge.scheme
        if cell is None or (ref and _NUMBER.fullmatch(cell)):  # a spreadsheet may have changed it
            written = self.review.suggested_for(paper, ref)
            edited = cell and scheme.match(cell) and not any(_same_number(cell, t) for t in written)
            if written and not edited:
                return written
        return [scheme.find(name).id for name in _parts(cell or "")]

    def _chosen(self, decision: str, suggested: list[str]) -> list[str]:
        if decision.casefold() == "none":
            return []
        chosen: list[str] = []
        for name in self._names(decision):
            if name.casefold() == "ok" and not suggested:
                raise BadInputError(
                    '"ok" accepts a suggestion, and this row has none. Name a category.'
                )
            chosen += suggested if name.casefold() == "ok" else [self._id_of(name)]
        if not chosen:
            raise BadInputError(f'"{decision}" is no decision. Type ok, none or categories.')
        return chosen

    def _id_of(self, name: str) -> str:
        """It may be copied from the sheet, as in "cs.DB: Databases (31%)"."""
        scheme, plain = self.review.judge.scheme, _SCORE.sub("", name)
        spellings = (name, plain, plain.partition(": ")[0])
        try:
            return scheme.find(next(filter(scheme.match, spellings), name)).id
        except KbqError as error:
            raise BadInputError(f"{error} Or type ok or none.") from error

    def _names(self, decision: str) -> list[str]:
        """People also put commas and semicolons between categories, and names contain both."""
        names: list[str] = []
        for name in _parts(decision):
            pieces = [piece.strip() for piece in re.split("[,;]", name) if piece.strip()]
            known = self.review.judge.scheme.match
            names += pieces if not known(name) and all(map(known, pieces)) else [name]
        return names


def _parts(cell: str) -> list[str]:
    return [part.strip() for part in cell.split("|") if part.strip()]


def _could_be_mangled(identifier: str, written: str) -> bool:
    return bool(_NUMBER.fullmatch(identifier) and _NUMBER.fullmatch(written.replace(" ", "")))


def _same_number(one: str, other: str) -> bool:
    try:
        return float(one.replace(",", ".")) == float(other)
    except ValueError:
        return False
