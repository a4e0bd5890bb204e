"""Subject schemes and their categories."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from kbq.catalog.schemes import categories
from kbq.catalog.schemes.scheme import choose_scheme, choose_scheme_row
from kbq.errors import ArgumentError, ConflictError, check_choices
from kbq.formats.marc_vocabularies import FOR_TAGS
from kbq.languages import code_of
from kbq.records import TAGGINGS
from kbq.results.categories import (
    CategoryDetails,
    CategoryHit,
    CategorySummary,
    SchemeLoad,
    SchemeSettings,
)
from kbq.service.arguments import Encoding, Name, Number, checked
from kbq.service.backend import Area
from kbq.text import clean

_MARC_SOURCE = re.compile(r"[A-Za-z0-9][A-Za-z0-9/_.-]{0,39}")
_LONGEST_SEARCH = 200
_MOST_HITS = 200
_MOST_DIGITS = 20


class Categories(Area):
    """What changes a scheme is imported when it is used, so that a look-up starts quickly."""

    @checked
    def load(
        self,
        file: Path,
        *,
        scheme: Name | None = None,
        tagging: str | None = None,
        language: str | None = None,
        dry_run: bool = False,
        encoding: Encoding | None = None,
        yes: bool = False,
        confirm: Callable[[str], bool] | None = None,
    ) -> SchemeLoad:
        """Make a version of the scheme from a file or a preset. Settings stay unless given.

        A file that retires most of the scheme needs `yes`, or `confirm`, which is told the loss.
        """
        from kbq.catalog.schemes import versions
        from kbq.formats.schemes import read_scheme

        changed = given_settings(tagging=tagging, language=language)
        given = read_scheme(file, encoding, language)
        try:
            with self._db.write() as tx:
                return versions.load(tx, scheme, given, changed, dry_run=dry_run, yes=yes)
        except versions.MostlyLostError as refusal:
            if confirm is None:
                raise
            if not confirm(refusal.loss):  # outside the transaction, since a person takes time
                raise ConflictError("Nothing was loaded.") from None
        with self._db.write() as tx:
            return versions.load(tx, scheme, given, changed, yes=True)

    @checked
    def derive(
        self,
        scheme: Name,
        marc_source: Name,
        *,
        digits: Number | None = None,
        min_papers: Number = 1,
        dry_run: bool = False,
        yes: bool = False,
    ) -> SchemeLoad:
        """Make a version of the scheme from the stored records' subjects in this vocabulary."""
        from kbq.catalog.schemes import deriving

        given_settings(marc_source=marc_source)
        check_digits(digits)
        with self._db.write() as tx:
            return deriving.derive(
                tx,
                scheme,
                marc_source,
                digits=digits,
                min_papers=min_papers,
                dry_run=dry_run,
                yes=yes,
            )

    @checked
    def set(
        self,
        *,
        scheme: Name | None = None,
        tagging: str | None = None,
        language: str | None = None,
        marc_field: str | None = None,
        marc_source: str | None = None,
        broader: bool | None = None,
        subdivisions: bool | None = None,
    ) -> SchemeSettings:
        """Change the settings that are given, and show them all. An empty text unsets one."""
        from kbq.catalog.schemes import settings

        changed = given_settings(tagging, language, marc_field, marc_source, broader, subdivisions)
        with self._db.write() as tx:
            return settings.set_settings(tx, scheme, changed)

    @checked
    def settings(self, scheme: Name | None = None) -> SchemeSettings:
        from kbq.catalog.schemes import settings

        with self._db.read() as tx:
            return settings.settings_of(choose_scheme_row(tx, scheme), [])

    @checked
    def listing(
        self,
        *,
        scheme: Name | None = None,
        retired: bool = False,
        search: Name | None = None,
        after: Name | None = None,
        limit: Number | None = None,
    ) -> list[CategorySummary]:
        """`after` is the id of the last category of the page before."""
        with self._db.read() as tx:
            return categories.listing(
                tx, scheme, retired=retired, search=search, after=after, limit=limit or None
            )

    @checked
    def search(
        self, text: str, scheme: Name | None = None, limit: Number = 10
    ) -> list[CategoryHit]:
        """Find the live categories with a label, a word of one, a number or an id that starts so.

        Best first, in any language, whatever the letter case and the accents.
        """
        start = clean(text[:_LONGEST_SEARCH])
        with self._db.read() as tx:
            wanted = min(limit or _MOST_HITS, _MOST_HITS)
            return categories.search(tx, scheme, start, wanted) if start else []

    @checked
    def show(self, category: Name, *, scheme: Name | None = None) -> CategoryDetails:
        with self._db.read() as tx:
            return categories.show(tx, scheme, category)

    @checked
    def tagging(self, scheme: Name | None = None) -> str:
        with self._db.read() as tx:
            return choose_scheme_row(tx, scheme).tagging

    @checked
    def names(self, ids: Iterable[str], *, scheme: Name | None = None) -> dict[str, str]:
        """Give categories' names by id, in the scheme's language. Unknown ids are left out."""
        with self._db.read() as tx:
            return choose_scheme(tx, scheme).names(ids)

    @checked
    def set_automatic(
        self, category: Name, automatic: bool | None, *, scheme: Name | None = None
    ) -> CategoryDetails:
        """Allow or forbid automatic tags. With None, it takes training papers to allow them."""
        from kbq.catalog.models import targets

        with self._db.write() as tx:
            targets.mark(tx, scheme, category, automatic)
            return categories.show(tx, scheme, category)

    @checked
    def set_grouping(
        self, category: Name, grouping: bool | None, *, scheme: Name | None = None
    ) -> CategoryDetails:
        """A grouping heading is never suggested. None leaves it to the scheme's file."""
        from kbq.catalog.schemes import settings

        with self._db.write() as tx:
            marked = settings.mark_grouping(tx, scheme, category, grouping)
            return categories.show(tx, scheme, marked)


def check_digits(digits: int | None) -> int | None:
    if digits is not None and digits not in range(1, _MOST_DIGITS + 1):
        raise ArgumentError(f"give a number from 1 to {_MOST_DIGITS}.", "digits")
    return digits and int(digits)


def given_settings(
    tagging: str | None = None,
    language: str | None = None,
    marc_field: str | None = None,
    marc_source: str | None = None,
    broader: bool | None = None,
    subdivisions: bool | None = None,
) -> dict[str, object]:
    """Return the settings that were given, as they are stored."""
    check_choices("tagging", [] if tagging is None else [tagging], TAGGINGS)
    if language and not (language := code_of(language)):
        raise ArgumentError("give an ISO 639 code, such as de or fin.", "language")
    if marc_field and not FOR_TAGS.fullmatch(marc_field := str(marc_field)):
        cause = (
            "give a field for subjects (6XX), for class numbers (050, 060, 072, 080, 082 to 084, "
            "09X), or a free one for local data (9XX)."
        )
        raise ArgumentError(cause, "marc_field")
    if marc_source and not _MARC_SOURCE.fullmatch(marc_source):
        raise ArgumentError("give a source code, such as lcsh, gnd or yso/fin.", "marc_source")
    given = {
        "tagging": tagging,
        "language": language,
        "marc_field": marc_field,
        "marc_source": marc_source,
        "broader": None if broader is None else bool(broader),
        "subdivisions": None if subdivisions is None else bool(subdivisions),
    }
    return {
        name: None if value == "" else value for name, value in given.items() if value is not None
    }
