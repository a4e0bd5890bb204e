"""People's decisions: one at a time, or in a spreadsheet that goes out and comes back."""

import getpass
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from kbq.catalog.papers import search
from kbq.catalog.review import handouts, queue, sheet_import
from kbq.catalog.review.deciding import Disagreement, Ref, Review, reviewing
from kbq.catalog.schemes.finding import codes_typed, tag_as_typed
from kbq.catalog.schemes.scheme import choose_scheme, choose_scheme_row
from kbq.db import leases
from kbq.errors import ArgumentError, BadInputError, ConflictError, KbqError, counted, naming_errors
from kbq.formats.tags import review_sheet
from kbq.output_files import name_of
from kbq.records import UNCLASSIFIED
from kbq.results.review import Candidate, Decided, Released, SheetExport, SheetImport, Turn, Undone
from kbq.service import jobs
from kbq.service.arguments import Encoding, Name, Names, Number, checked
from kbq.service.backend import Area
from kbq.service.doubts import bring_up_to_date

SHEET_ROWS = 200


class Reviews(Area):
    @checked
    def turn(
        self,
        reviewer: Name,
        *,
        scheme: Name | None = None,
        collection: Name | None = None,
        paper: Name | None = None,
        audit: bool = False,
        skipped: bool = False,
        doubts: bool = False,
    ) -> Turn:
        """Lend the reviewer the next paper, or `paper`. Asking again gives the same one.

        `audit` asks for an automatic paper, and `skipped` for one that they have skipped.
        With `doubts`, the papers are the catalogued ones that the last search has doubted.
        """
        return handouts.turn(
            self._db,
            self._backend.judges,
            scheme,
            collection,
            reviewer,
            identifier=paper,
            audit=audit,
            skipped=skipped,
            doubts=doubts,
        )

    @checked
    def candidates(self, tags: Names, *, scheme: Name | None = None) -> list[Candidate]:
        with self._db.read() as tx:
            chosen = choose_scheme(tx, scheme)
            return [
                replace(
                    handouts.candidate(chosen, chosen.find(tag).id), id=tag_as_typed(chosen, tag)
                )
                for tag in tags
            ]

    @checked
    def skip(self, paper: Name, reviewer: Name, *, scheme: Name | None = None) -> None:
        with self._db.write() as tx:
            queue.skip(tx, choose_scheme_row(tx, scheme).id, search.find(tx, paper), reviewer)

    @checked
    def release(self, reviewer: Name, *, sheets: bool = True) -> Released:
        """Let others have the papers of the reviewer's sheets, or else of their pages."""
        with self._db.write() as tx:
            papers = queue.take_back(tx, reviewer, on_sheet=sheets)
            return Released(reviewer=reviewer, papers=papers)

    @checked
    def decide(
        self,
        paper: Name,
        tags: Names,
        *,
        scheme: Name | None = None,
        reviewer: Name | None = None,
        ref: str | None = None,
        overrule: bool = False,
    ) -> Decided:
        """`tags` are ids or names, any primary first. An empty list says that none applies.

        A name may be a whole heading, such as "Courts--Alaska" or "Courts $z Alaska".

        `ref` is from a sheet's row or from `turn`. With it, a paper that was edited or decided
        since is a conflict. Without it, any earlier, different decision is.
        """
        with self._db.write() as tx, reviewing(tx, self._backend.judges, scheme) as review:
            found, seen = search.find(tx, paper), Ref.parse(ref or "")
            if ref and not (seen and review.is_about(seen, found)):
                raise BadInputError(f'"{ref}" is not a ref of the paper "{paper}".')
            ids = [review.judge.scheme.find(tag).id for tag in tags]
            by = reviewer or _login()
            codes = codes_typed(review.judge.scheme, tags)
            outcome = review.decide(
                found, ids, reviewer=by, overrule=overrule, ref=seen, codes=codes
            )
            scheme_id = review.judge.scheme.id
            is_unchanged = isinstance(outcome, Decided) and not outcome.recorded
            if is_unchanged and not queue.with_a_colleague(tx, scheme_id, found.id, by):
                leases.remove(tx, scheme_id, [found.id])
        if isinstance(outcome, Disagreement):
            raise ConflictError(outcome.message)
        return outcome

    @checked
    def undo(
        self,
        paper: Name,
        *,
        scheme: Name | None = None,
        reviewer: Name | None = None,
        decision: Number | None = None,
        keep: bool = False,
    ) -> Undone:
        """Take back the decision that stands, and keep it in the paper's story.

        With `decision`, only if it has that number. With `keep`, the reviewer gets the paper,
        so it must not be with a colleague.
        """
        with self._db.write() as tx:
            with reviewing(tx, self._backend.judges, scheme) as review:
                found, by = search.find(tx, paper), reviewer or _login()
                theirs = queue.with_a_colleague(tx, review.judge.scheme.id, found.id, by)
                if theirs and keep:
                    raise ConflictError(f"Nothing was undone: {queue.whereabouts(theirs, found)}")
                undone = review.undo(found, by, decision)
            if not theirs:
                term = queue.PAGE_TERM if keep else timedelta()
                queue.reserve(tx, undone.scheme_id, found.id, by, audit=undone.audit, term=term)
            verdict = review.judge.verdicts(tx, [found]).get(found.id, UNCLASSIFIED)
            return Undone(
                paper=found.external_id,
                undone=undone.categories,
                decided_by=undone.decided_by,
                status=verdict.status,
                categories=verdict.tags,
            )

    @checked
    def export_sheet(
        self,
        file: Path,
        *,
        scheme: Name | None = None,
        collection: Name | None = None,
        reviewer: Name | None = None,
        limit: Number | None = SHEET_ROWS,
        audit: Number | None = None,
        seed: Number | None = None,
        doubts: bool = False,
        wait: bool = False,
    ) -> SheetExport:
        """`limit` papers that wait, then `audit` automatic ones: by default a tenth as many.

        Papers that someone else has are left out. With `reviewer`, these are reserved for them.
        With `doubts`, the papers are the catalogued ones that are doubted, and none is an audit.
        """
        if file.suffix.lower() not in (".csv", ".xlsx"):
            raise ArgumentError("its name must end in .csv or .xlsx.", "file")
        if doubts and audit:
            raise ArgumentError("Give either `doubts=` or `audit=`.")
        outputs = self._outputs("file", private=True)
        outputs.check(file)
        self._spare_decisions(file, scheme)
        if wait and doubts:
            bring_up_to_date(self._backend, scheme, collection)
        elif wait:
            jobs.wait_for_workers(self._backend)
        sizes = {"limit": limit or None, "audit": audit, "seed": seed}
        with (
            self._db.snapshot() as db,
            handouts.sheet(
                db, scheme, collection, reviewer=reviewer, doubts=doubts, **sizes
            ) as rows,
            outputs,
            outputs.binary(file) as out,
        ):
            review_sheet.write(rows, out, as_workbook=file.suffix.lower() == ".xlsx")
        return SheetExport(
            output=name_of(file),
            papers=len(rows),
            audit=sum(row["why"] == "audit" for row in rows),
            reviewer=reviewer,
            until=datetime.now(UTC) + queue.SHEET_TERM if reviewer else None,
        )

    @checked
    def import_sheet(
        self,
        file: Path,
        *,
        scheme: Name | None = None,
        reviewer: Name | None = None,
        overrule: bool = False,
        encoding: Encoding | None = None,
    ) -> SheetImport:
        """`reviewer` is for the rows that name none. Importing a sheet again changes nothing."""
        with naming_errors(str(file)):
            rows = list(review_sheet.read(file, encoding))
        judges, by = self._backend.judges, reviewer or _login()
        return sheet_import.record(self._db, judges, scheme, rows, by, overrule=overrule)

    def _spare_decisions(self, file: Path, scheme: str | None) -> None:
        """Typing export for import must not cost a cataloguer's work."""
        rows = []
        with suppress(KbqError, OSError):  # no sheet, so no decisions
            rows = list(review_sheet.read(file, None)) if file.is_file() else []
        if rows:
            with self._db.read() as tx:
                pending = sheet_import.unrecorded(Review.of(tx, self._backend.judges, scheme), rows)
            if pending:
                raise ConflictError(
                    f"{file} has {counted(pending, 'decision')} that kbq has not recorded. "
                    f"Run `kbq review import {file}`, or write to another file."
                )


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"
