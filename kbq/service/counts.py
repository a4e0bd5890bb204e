"""Counts papers and tags."""

from kbq.catalog.tagging import export
from kbq.db import papers
from kbq.errors import check_choices
from kbq.results.papers import GROUPINGS, CollectionSummary, TagCount
from kbq.service.arguments import Name, Names, checked
from kbq.service.backend import Area


class Counts(Area):
    def collections(self) -> list[CollectionSummary]:
        """Oldest first."""
        with self._db.read() as tx:
            sizes = papers.collection_sizes(tx)
        return [CollectionSummary(collection=name, papers=size) for name, size in sizes.items()]

    @checked
    def tags(
        self,
        *,
        by: Names = (),
        scheme: Name | None = None,
        collection: Name | None = None,
        category: Name | None = None,
    ) -> list[TagCount]:
        """The papers that have each tag, automatic or confirmed, under the active model."""
        check_choices("grouping", by, GROUPINGS)
        with self._db.read() as tx:
            return export.count_tags(tx, scheme, by, collection, category)
