"""People's decisions: one at a time, or in a spreadsheet that goes out and comes back."""

import getpass
from contextlib import suppress
from pathlib import Path

from kbq.catalog.papers import search
from kbq.catalog.review import queue, sheet_import
from kbq.catalog.review.deciding import reviewing
from kbq.catalog.review.refs import Ref
from kbq.errors import ArgumentError, BadInputError, ConflictError, KbqError, counted, naming_errors
from kbq.formats.tags import review_sheet
from kbq.results.review import Decided, SheetExport, SheetImport
from kbq.service import running
from kbq.service.arguments import Encoding, Name, Names, Number, checked
from kbq.service.backend import Area
from kbq.service.output_files import name_of

SHEET_ROWS = 200


class Reviews(Area):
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
        """`tags` are ids or names, the primary first. An empty list says that none applies.

        `ref` is the cell of that name in a sheet's row. With it, a paper that was edited or decided
        since is a conflict. Without it, any earlier, different decision is.
        """
        with self._db.write() as tx, reviewing(tx, scheme) as review:
            found, seen = search.find(tx, paper), Ref.parse(ref or "")
            if ref and not (seen and review.is_about(seen, found)):
                raise BadInputError(f'"{ref}" is not a ref of the paper "{paper}".')
            ids = [review.judge.scheme.find(tag).id for tag in tags]
            by = reviewer or _login()
            return review.decide(found, ids, reviewer=by, overrule=overrule, ref=seen)

    @checked
    def export_sheet(
        self,
        file: Path,
        *,
        scheme: Name | None = None,
        collection: Name | None = None,
        limit: Number | None = SHEET_ROWS,
        audit: Number | None = None,
        seed: Number | None = None,
        wait: bool = False,
    ) -> SheetExport:
        """`limit` papers that wait, then `audit` automatic ones: by default a tenth as many."""
        if file.suffix.lower() not in (".csv", ".xlsx"):
            raise ArgumentError("its name must end in .csv or .xlsx.", "file")
        outputs = self._outputs("file")
        outputs.check(file)
        self._spare_decisions(file, scheme)
        if wait:
            running.wait_for_workers(self._backend)
        rows = queue.sheet(
            self._db, scheme, collection, limit=limit or None, audit=audit, seed=seed
        )
        with outputs, outputs.binary(file) as out:
            review_sheet.write(rows, out, as_workbook=file.suffix.lower() == ".xlsx")
        audited = sum(row["why"] == "audit" for row in rows)
        return SheetExport(output=name_of(file), papers=len(rows), audit=audited)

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
        with self._db.write() as tx:
            return sheet_import.record(tx, scheme, rows, reviewer or _login(), overrule=overrule)

    def _spare_decisions(self, file: Path, scheme: str | None) -> None:
        """Typing export for import must not cost a cataloguer's work."""
        rows = []
        with suppress(KbqError, OSError):  # no sheet, so no decisions
            rows = list(review_sheet.read(file, None)) if file.is_file() else []
        if rows:
            with self._db.write() as tx:
                trial = sheet_import.record(tx, scheme, rows, "", overrule=False)
                tx.rollback()
            if pending := trial.recorded + trial.invalid:
                raise ConflictError(
                    f"{file} has {counted(pending, 'decision')} that kbq has not recorded. "
                    f"Run `kbq review import {file}`, or write to another file."
                )


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"
