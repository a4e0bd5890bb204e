"""Looks up papers."""

from collections.abc import Iterator

from kbq.catalog.papers.search import Query, listing, show
from kbq.catalog.schemes.scheme import choose_scheme_row
from kbq.db import decisions, papers
from kbq.errors import ArgumentError, check_choices
from kbq.results.papers import STATUSES, LoggedDecision, PaperDetails, PaperSummary
from kbq.service.arguments import Name, Number, checked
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
        """Streamed in order of arrival. `after` is the id of the last paper of the page before."""
        check_choices("status", [status] if status else [], STATUSES)
        if narrower and not category:
            raise ArgumentError("`narrower=` needs `category=`.")
        query = Query(scheme, collection, category, status, search, after, narrower)
        with self._db.read() as tx:
            yield from listing(tx, query, limit or None)

    @checked
    def show(
        self, paper: Name, *, scheme: Name | None = None, evidence: bool = True
    ) -> PaperDetails:
        """By its id or DOI, with its tags and who decided them. Only `evidence` needs the model."""
        return show(self._db, scheme, paper, with_evidence=evidence)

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
        """Oldest first. `after` is the number of the last decision of the page before."""
        with self._db.read() as tx:
            scheme_id = choose_scheme_row(tx, scheme).id
            return decisions.log_after(tx, scheme_id, after or 0, limit or None)
