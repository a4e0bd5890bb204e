"""Records the decisions in a review sheet. A row with a problem costs only itself."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from kbq.catalog.papers import search
from kbq.catalog.papers.identities import Register
from kbq.catalog.review.audits import audit_of
from kbq.catalog.review.deciding import Disagreement, Ref, Review, StaleError, digests, reviewing
from kbq.catalog.schemes import finding, matching
from kbq.catalog.schemes.scheme import Scheme, choose_scheme
from kbq.catalog.tagging.verdicts import Judges
from kbq.db import papers
from kbq.db.engine import Database, Tx, batched
from kbq.db.papers import Paper
from kbq.errors import BadInputError, ConflictError, KbqError, NotFoundError
from kbq.formats.tables.rows import Row
from kbq.formats.tags.review_sheet import readings
from kbq.records import Category, Record, Rejection
from kbq.results.review import PROBLEMS_AS_WARNINGS, RowProblem, SheetImport

_MINUS = "\N{EN DASH}\N{EM DASH}\N{MINUS SIGN}-"  # spreadsheets correct one to another
_SCORE = re.compile(r" \(\d+%\)$")
_BARE_NUMBER = re.compile(r"#(\d{1,4})")
_NUMBERED = re.compile(r"(?:^| \| )#(\d{1,4}) ")
_BEFORE_A_MARK = re.compile(rf"(?<![+{_MINUS}]) (?=[#+{_MINUS}])")
_ROWS_PER_LOCK = 100
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?|\d+[-/.]\w{1,3}([-/.]\d+)?", re.IGNORECASE)
_PROBLEMS = {
    StaleError: "stale",
    ConflictError: "conflicts",
    BadInputError: "invalid",
    NotFoundError: "invalid",
}
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class RowSuggestions:
    """A row's suggestions give meaning to its `decision` cell, such as `ok|-#2|Databases`.

    A suggestion's number has a #, so that no id is taken for it and no spreadsheet makes it a date.
    """

    scheme: Scheme
    suggested: list[str]
    shown: str  # its cells `names` and `alternatives`, with " | " between them
    codes: dict[str, str] = field(default_factory=dict)  # by tag, those typed for subdivisions

    def chosen(self, decision: str) -> list[str]:
        if decision.casefold() == "none":
            return []
        if not (terms := [term for part in parts(decision) for term in self._terms(part)]):
            raise BadInputError(f'"{decision}" is no decision. Type ok, none or categories.')
        rejections = [term for term in terms if term[0] in _MINUS and not self._is_category(term)]
        accepted = [tag for term in terms if term not in rejections for tag in self._accepted(term)]
        rejected = [self._one(term[1:].strip()) for term in rejections]
        if not accepted:
            raise BadInputError(f'"{decision}" only rejects. Type none, or ok|{terms[0]}.')
        self._check_minus_signs(terms, accepted)
        for term, tag in zip(rejections, rejected, strict=True):
            if (
                tag not in accepted
                and not _BARE_NUMBER.search(term)
                and f" {tag}: " not in self.shown
                and f" {tag} (" not in self.shown
            ):
                raise BadInputError(f'"{term}" rejects {tag}, which this row does not suggest.')
        return [tag for tag in accepted if tag not in rejected]

    def _terms(self, part: str) -> list[str]:
        """People also put commas, semicolons and spaces between terms, and names contain those."""
        if self._is_established(part):
            return [part]
        pieces = [piece.strip() for piece in re.split("[,;]", part) if piece.strip()]
        words = [word for piece in pieces for word in _BEFORE_A_MARK.split(piece)]
        return next((terms for terms in (pieces, words) if all(map(self._is_term, terms))), [part])

    def _is_term(self, text: str) -> bool:
        bare = text[1:].strip() if text[0] in f"+{_MINUS}" else text
        named = self._is_category(text) or self._is_category(bare)
        return named or text.casefold() == "ok" or bool(_BARE_NUMBER.fullmatch(bare))

    def _is_category(self, text: str) -> bool:
        """A sign before a name is a mark of the sheet's, unless the name has it."""
        if text[:1] in f"#+{_MINUS}":
            row = self.scheme.match(text)
            return bool(row and matching.is_called(self.scheme.by_row[row], text))
        return bool(self.scheme.match(text) or self._heading(text))

    def _heading(self, text: str) -> Category | None:
        return finding.known(self.scheme, text) if self.scheme.subdivisions else None

    def _is_established(self, text: str) -> bool:
        """Any words after a heading could be a new subdivision, so other readings go first."""
        if not self._is_category(text):
            return False
        heading = None if self.scheme.match(text) else self._heading(text)
        return not (heading and self.scheme.headings.unused(self.scheme.split(heading.id)[1]))

    def _accepted(self, term: str) -> list[str]:
        if term.casefold() == "ok":
            if not self.suggested:
                raise BadInputError(
                    '"ok" accepts a suggestion, and this row has none. Name a category.'
                )
            return self.suggested
        if term[0] == "+" and not self._is_category(term):
            literal = term[1:].strip()
            return [self._named(literal) if self._is_category(literal) else self._one(literal)]
        return [self._one(term)]

    def _check_minus_signs(self, terms: list[str], accepted: list[str]) -> None:
        for term in terms:
            if term[0] in _MINUS and self._is_category(term) and self._is_category(term[1:]):
                tag = self._named(term[1:])
                if tag in accepted and tag in self.suggested:
                    raise BadInputError(
                        f'"{term}" is a category, and could also reject {tag}. '
                        f"Type +{term} to add it, or -#{self.suggested.index(tag) + 1} to reject."
                    )

    def _one(self, text: str) -> str:
        if not (number := _BARE_NUMBER.fullmatch(text)):
            return self._named(text)
        if not self._is_category(text):
            return self._at(int(number[1]))
        if f"{text} " in self.shown and self._at(int(number[1])) != self._named(text):
            raise BadInputError(
                f'"{text}" is a category, and the number of another. '
                f"Type +{text} for the first, or {self._at(int(number[1]))} for the second."
            )
        return self._named(text)

    def _at(self, number: int) -> str:
        _, *found = _NUMBERED.split(self.shown)
        text = dict(zip(map(int, found[::2]), found[1::2], strict=True)).get(number)
        # The id tells namesakes apart, unless someone has edited the cell `suggested`.
        for tag in self.suggested[number - 1 : number] if number else ():
            category = self.scheme.category(tag)
            if text is None or _SCORE.sub("", text) in (category.name, *category.former_names):
                return tag
        if text is None:
            raise BadInputError(f"This row has no suggestion #{number}.")
        return self._named(text)

    def _named(self, name: str) -> str:
        """It may be copied from the sheet, as in "#3 cs.DB: Databases (31%)"."""
        plain = _SCORE.sub("", _NUMBERED.sub("", name, count=1))
        ids = (plain[: colon.start()] for colon in re.finditer(": ", plain))
        try:
            established = filter(self._is_established, (name, plain, *ids))
            meant = next(established, plain if self._is_category(plain) else name)
            self.codes.update(finding.codes_typed(self.scheme, [meant]))
            return self.scheme.find(meant).id
        except KbqError as error:
            other = f"#{name} for that suggestion" if name.isdecimal() else "ok or none"
            raise BadInputError(f"{error} Or type {other}.") from error


def parts(cell: str) -> list[str]:
    return [part.strip() for part in cell.split("|") if part.strip()]


class _Answer(NamedTuple):
    line: int
    paper: Paper
    ref: Ref | None
    suggested: list[str]
    chosen: list[str]
    reviewer: str
    codes: dict[str, str]


@dataclass
class _Tally:
    counts: Counter[str] = field(default_factory=Counter)
    problems: list[RowProblem] = field(default_factory=list)
    notes: list[tuple[int, str]] = field(default_factory=list)  # on rows that were recorded

    @contextmanager
    def row(self, line: int) -> Iterator[None]:
        try:
            yield
        except tuple(_PROBLEMS) as error:
            kind = next(name for known, name in _PROBLEMS.items() if isinstance(error, known))
            self.add_problem(line, kind, str(error))

    def add_problem(self, line: int, kind: str, cause: str) -> None:
        self.counts[kind] += 1
        self.problems.append(RowProblem(line=line, kind=kind, cause=cause))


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
    for batch in batched(rows, _ROWS_PER_LOCK):
        with db.read() as tx:
            answers = _answers(Review.of(tx, judges, scheme_name), batch, tally)
        if not answers:
            continue
        with db.write() as tx, reviewing(tx, judges, scheme_name) as review:
            present = papers.by_ids(tx, [answer.paper.id for answer in answers])
            for answer, paper in zip(answers, present, strict=True):
                with tally.row(answer.line):
                    decided = review.decide(
                        paper,
                        answer.chosen,
                        reviewer=answer.reviewer or reviewer,
                        overrule=overrule,
                        ref=answer.ref,
                        suggested=answer.suggested,
                        codes=answer.codes,
                    )
                    if isinstance(decided, Disagreement):
                        tally.add_problem(answer.line, "conflicts", decided.message)
                    else:
                        tally.counts["recorded" if decided.recorded else "unchanged"] += 1
                        tally.notes += [(answer.line, note) for note in decided.warnings]
    with db.read() as tx:
        audit = audit_of(tx, choose_scheme(tx, scheme_name))
    problems = sorted(tally.problems, key=lambda problem: problem.line)
    told = [(problem.line, problem.cause) for problem in problems] + tally.notes
    return SheetImport(
        rows=tally.counts.total(),
        **tally.counts,
        problems=problems,
        audit=audit,
        warnings=[f"Line {line:,}: {text}" for line, text in told[:PROBLEMS_AS_WARNINGS]],
    )


def unrecorded(review: Review, rows: Sequence[Row | Rejection]) -> int:
    """How many rows an import would record, now or once they are mended."""
    tally = _Tally()
    for answer in _answers(review, rows, tally):
        with tally.row(answer.line):
            _, paper, ref, _, chosen, _, codes = answer
            if review.check(paper, chosen, ref, overrule=False, codes=codes) is True:
                tally.counts["new"] += 1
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
    offered = RowSuggestions(review.judge.scheme, suggested, shown)
    chosen = _either_reading(offered.chosen, cells["decision"])
    codes = {tag: codes for tag, codes in offered.codes.items() if tag in chosen}
    reviewer = readings(cells.get("reviewer", ""))[0]
    return _Answer(row.line, paper, ref, suggested, chosen, reviewer, codes)


def _paper(review: Review, cells: dict[str, str]) -> tuple[Paper, Ref | None]:
    ref, written = Ref.parse(cells.get("ref", "")), cells.get("id", "")
    for paper in papers.fetch(review.tx, papers.with_ids(review.tx, [ref.paper_id])) if ref else ():
        fits = any(
            reading in ("", paper.external_id) or _could_be_mangled(paper.external_id, reading)
            for reading in readings(written)
        )
        if ref and fits and review.is_about(ref, paper):
            return paper, ref
    named = _either_reading(lambda reading: search.find(review.tx, reading), written)
    return _described(review.tx, named, cells, ref), None


def _described(tx: Tx, named: Paper, cells: dict[str, str], ref: Ref | None) -> Paper:
    """Returns, of the papers that have had this id, the one that the reviewer saw."""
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
        edited = cell and scheme.match(cell) and not any(_same_number(cell, tag) for tag in written)
        if written and not edited:
            return written
    return _either_reading(lambda text: [scheme.find(name).id for name in parts(text)], cell or "")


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


def _same_number(first: str, other: str) -> bool:
    try:
        return float(first.replace(",", ".")) == float(other)
    except ValueError:
        return False
