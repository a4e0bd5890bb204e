"""Looks up and counts papers, with their tags, collections and decisions."""

from collections.abc import Iterator

from kbq.catalog.papers.search import PaperQuery, count, listing, show
from kbq.catalog.schemes.scheme import choose_scheme_row
from kbq.catalog.tagging import export
from kbq.db import decisions, papers
from kbq.errors import ArgumentError, check_choices
from kbq.results.papers import (
    GROUPINGS,
    STATUSES,
    CollectionSummary,
    LoggedDecision,
    PaperDetails,
    PaperSummary,
    TagCount,
)
from kbq.service.arguments import Name, Names, Number, checked
from kbq.service.backend import Area


class Papers(Area):
    @checked
    def listing(
        self,
        *,
        scheme: Name | None = None,
        collection: Name | None = None,
        category: Name | None = None,
        narrower: bool = False,
        status: str | None = None,
        search: Name | None = None,
        after: Name | None = None,
        limit: Number | None = None,
    ) -> Iterator[PaperSummary]:
        """Stream papers in order of arrival. `after` is the last id of the page before."""
        query = _sound(PaperQuery(scheme, collection, category, status, search, after, narrower))
        with self._db.read() as tx:
            yield from listing(tx, query, limit or None)

    @checked
    def count(
        self,
        *,
        scheme: Name | None = None,
        collection: Name | None = None,
        category: Name | None = None,
        narrower: bool = False,
        status: str | None = None,
        search: Name | None = None,
    ) -> int:
        """Count the papers that `listing` gives, over all its pages."""
        query = _sound(PaperQuery(scheme, collection, category, status, search, None, narrower))
        with self._db.read() as tx:
            return count(tx, query)

    @checked
    def show(
        self, paper: Name, *, scheme: Name | None = None, evidence: bool = True
    ) -> PaperDetails:
        """Show a paper by its id or DOI, with its tags and who decided them.

        Only `evidence` needs the model.
        """
        return show(self._db, scheme, paper, with_evidence=evidence)

    @checked
    def count_tags(
        self,
        *,
        by: Names = (),
        scheme: Name | None = None,
        collection: Name | None = None,
        category: Name | None = None,
    ) -> list[TagCount]:
        """Count the papers with each tag: the active model's, a reviewer's or a cataloguer's."""
        check_choices("grouping", by, GROUPINGS)
        with self._db.read() as tx:
            return export.count_tags(tx, scheme, by, collection, category)

    def collections(self) -> list[CollectionSummary]:
        """List the collections, oldest first."""
        with self._db.read() as tx:
            sizes = papers.collection_sizes(tx)
        return [CollectionSummary(collection=name, papers=size) for name, size in sizes.items()]

    def collection_names(self) -> list[str]:
        with self._db.read() as tx:
            return sorted(papers.collection_ids(tx))

    @checked
    def decisions(
        self,
        *,
        scheme: Name | None = None,
        after: Number | None = None,
        limit: Number | None = None,
    ) -> list[LoggedDecision]:
        """List decisions, oldest first. `after` is the last number of the page before."""
        with self._db.read() as tx:
            scheme_id = choose_scheme_row(tx, scheme).id
            return decisions.log_after(tx, scheme_id, after or 0, limit or None)


def _sound(query: PaperQuery) -> PaperQuery:
    check_choices("status", [query.status] if query.status else [], STATUSES)
    if query.narrower and not query.category:
        raise ArgumentError("`narrower=` needs `category=`.")
    return query
