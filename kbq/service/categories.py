"""Subject schemes and their categories."""

from pathlib import Path

from kbq.catalog.models import targets
from kbq.catalog.schemes import categories
from kbq.formats.schemes import read_scheme
from kbq.results.categories import CategoryDetails, CategorySummary, SchemeLoad
from kbq.service.arguments import Encoding, Name, Number, checked
from kbq.service.backend import Area


class Categories(Area):
    @checked
    def load(
        self,
        file: Path,
        *,
        scheme: Name | None = None,
        dry_run: bool = False,
        encoding: Encoding | None = None,
        language: Name = "en",
    ) -> SchemeLoad:
        """Make a version of the scheme from a file or a preset."""
        given = read_scheme(file, encoding, language)
        with self._db.write() as tx:
            return categories.load(tx, scheme, given, dry_run=dry_run)

    @checked
    def listing(
        self,
        *,
        scheme: Name | None = None,
        retired: bool = False,
        after: Name | None = None,
        limit: Number | None = None,
    ) -> list[CategorySummary]:
        """`after` is the id of the last category of the page before."""
        with self._db.read() as tx:
            return categories.listing(tx, scheme, retired=retired, after=after, limit=limit or None)

    @checked
    def show(self, category: Name, *, scheme: Name | None = None) -> CategoryDetails:
        with self._db.read() as tx:
            return categories.show(tx, scheme, category)

    @checked
    def set_automatic(
        self, category: Name, automatic: bool | None, *, scheme: Name | None = None
    ) -> CategoryDetails:
        """None leaves it to whether the active model has had training papers for the category."""
        with self._db.write() as tx:
            targets.mark(tx, scheme, category, automatic)
            return categories.show(tx, scheme, category)
