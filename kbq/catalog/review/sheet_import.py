"""Records the decisions in a review sheet. A row with a problem costs only itself."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from kbq.catalog.papers import labelling, search
from kbq.catalog.review.refs import Ref, digests
from kbq.catalog.schemes import scheme as schemes
from kbq.catalog.tagging import tag_history
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import decisions, models, papers, predictions
from kbq.db.engine import Tx, lock_catalog
from kbq.db.papers import Paper
from kbq.errors import KbqError, counted
from kbq.formats.tables.rows import Row
from kbq.learning.policy.metrics import interval
from kbq.records import Json, Rejection

_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?|\d+[-/.]\w{1,3}([-/.]\d+)?", re.IGNORECASE)
_SCORE = re.compile(r" \(\d+%\)$")
_SHOWN = 20


class _RowError(KbqError):
    def __init__(self, kind: str, cause: str) -> None:
        self.kind = kind
        super().__init__(cause)


def record(
    tx: Tx,
    scheme_name: str | None,
    rows: Iterable[Row | Rejection],
    reviewer: str,
    *,
    overrule: bool,
) -> Json:
    lock_catalog(tx)
    sheet = _Sheet(tx, Judge.of(tx, schemes.choose(tx, scheme_name)), reviewer, overrule)
    counts: Counter[str] = Counter()
    problems = []
    for row in rows:
        try:
            if isinstance(row, Rejection):
                raise KbqError(f"{row.cause}.")
            counts[sheet.take(row)] += 1
        except KbqError as error:
            kind = error.kind if isinstance(error, _RowError) else "invalid"
            counts[kind] += 1
            problems.append({"line": row.line, "kind": kind, "cause": str(error)})
    scheme, decided = sheet.judge.scheme, list(sheet.decided.values())
    labelling.relabel(tx, scheme, decided)
    tag_history.settle(tx, scheme.id, sheet.judge.verdicts(tx, decided))

    warnings = [f"Line {one['line']:,}: {one['cause']}" for one in problems[:_SHOWN]]
    if problems[_SHOWN:]:
        warnings.append(f"--json lists {counted(len(problems) - _SHOWN, 'further problem')}.")
    kinds = ("recorded", "unchanged", "undecided", "invalid", "stale", "conflicts")
    return {
        "rows": counts.total(),
        **{kind: counts[kind] for kind in kinds},
        "problems": problems,
        "audit": audit(tx, sheet.judge),
        "warnings": warnings,
    }


def audit(tx: Tx, judge: Judge) -> Json | None:
    """How often people agreed with the first tag of randomly drawn automatic papers."""

    def first(tags: list[str]) -> list[str]:
        return judge.scheme.heirs_of(tags[:1]) or tags[:1]

    history = decisions.history(tx, judge.scheme.id)
    latest = {one.paper_id: one.categories for one in history}
    audited = {one.paper_id: one for one in history if one.audit and one.suggested}
    if not audited:
        return None
    right = sum(first(one.suggested) == first(latest[p]) for p, one in audited.items())
    return {
        "papers": len(audited),
        "precision": right / len(audited),
        "interval": interval(right, len(audited)),
    }


@dataclass
class _Sheet:
    tx: Tx
    judge: Judge
    reviewer: str
    overrule: bool
    decided: dict[int, Paper] = field(default_factory=dict)

    def take(self, row: Row) -> str:
        cells = {name: str(value) for name, value in row.values.items()}
        if not cells.get("decision"):
            return "undecided"
        paper, ref = self._paper(cells)
        suggested = self._suggested(cells, paper, ref)
        chosen = self._chosen(cells["decision"], suggested)
        scheme = self.judge.scheme
        last = decisions.latest(self.tx, scheme.id, [paper.id]).get(paper.id)
        is_open = last is None or bool(scheme.reopens(last.categories))
        if last and scheme.heirs_of(last.categories) == chosen and not is_open:
            return "unchanged"
        if paper.deleted or (ref and ref.text != digests(paper)[1]):
            cause = f"{paper.external_id} has changed since the sheet was made. Review it again."
            raise _RowError("stale", cause)
        if last and not (self.overrule or (ref.decision_id == last.id if ref else is_open)):
            raise _RowError(
                "conflicts",
                f"conflict on {paper.external_id}: {last.decided_by} has decided "
                f"{'|'.join(last.categories) or 'none'}. That stands, unless you use --overrule.",
            )
        model = models.get(self.tx, ref.model_id) if ref else self.judge.model
        decision = {
            "paper_id": paper.id,
            "categories": chosen,
            "suggested": scheme.heirs_of(suggested),
            "model_id": model and model.id,
            "audit": bool(ref and ref.audit),
            "decided_by": cells.get("reviewer") or self.reviewer,
        }
        decisions.add(self.tx, scheme.id, [decision])
        self.decided[paper.id] = paper
        return "recorded"

    def _paper(self, cells: dict[str, str]) -> tuple[Paper, Ref | None]:
        ref, written = Ref.parse(cells.get("ref", "")), cells.get("id", "")
        if ref and 0 < ref.paper_id <= papers.last_id(self.tx):
            (paper,) = papers.by_ids(self.tx, [ref.paper_id])
            fits = written in ("", paper.external_id) or _could_be_mangled(
                paper.external_id, written
            )
            if fits and digests(paper)[0] == ref.identity:
                model = models.get(self.tx, ref.model_id)
                if model and model.scheme_id != self.judge.scheme.id:
                    raise KbqError("the row is from a sheet of another scheme. Check --scheme.")
                return paper, ref
        return search.find(self.tx, written), None

    def _suggested(self, cells: dict[str, str], paper: Paper, ref: Ref | None) -> list[str]:
        """What the reviewer saw, whatever the active model says by now."""
        cell, scheme = cells.get("suggested"), self.judge.scheme
        if cell is None or (ref and _NUMBER.fullmatch(cell)):  # a spreadsheet may have changed it
            written = self._as_written(paper, ref)
            edited = cell and scheme.match(cell) and not any(_same_number(cell, t) for t in written)
            if written and not edited:
                return written
        return [scheme.find(name).id for name in _parts(cell or "")]

    def _as_written(self, paper: Paper, ref: Ref | None) -> list[str]:
        for decision in decisions.history(self.tx, self.judge.scheme.id, [paper.id]):
            if ref and decision.id == ref.decision_id:
                return self.judge.scheme.heirs_of(decision.categories)
        model_id = ref.model_id if ref else self.judge.model.id if self.judge.model else 0
        stored = predictions.current(self.tx, model_id, [paper]).get(paper.id)
        return stored.tags if stored else []

    def _chosen(self, decision: str, suggested: list[str]) -> list[str]:
        scheme = self.judge.scheme
        if decision.casefold() == "none":
            return []
        chosen: list[str] = []
        for name in self._names(decision):
            if name.casefold() == "ok" and not suggested:
                raise KbqError('"ok" accepts a suggestion, and this row has none. Name a category.')
            chosen += suggested if name.casefold() == "ok" else [self._id_of(name)]
        if not chosen:
            raise KbqError(f'"{decision}" is no decision. Type ok, none or categories.')
        for tag in chosen:
            if scheme.heir_of(tag) is None:
                raise _RowError("stale", f"{tag} has been retired or split. Name another category.")
        return scheme.heirs_of(chosen)

    def _id_of(self, name: str) -> str:
        """It may be copied from the sheet, as in "cs.DB: Databases (31%)"."""
        scheme, plain = self.judge.scheme, _SCORE.sub("", name)
        spellings = (name, plain, plain.partition(": ")[0])
        try:
            return scheme.find(next(filter(scheme.match, spellings), name)).id
        except KbqError as error:
            raise KbqError(f"{error} Or type ok or none.") from error

    def _names(self, decision: str) -> list[str]:
        """People also put commas and semicolons between categories, and names contain both."""
        names: list[str] = []
        for name in _parts(decision):
            pieces = [piece.strip() for piece in re.split("[,;]", name) if piece.strip()]
            known = self.judge.scheme.match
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
