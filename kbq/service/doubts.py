"""Checks the catalogue's own subjects."""

from kbq.catalog.papers import collections
from kbq.catalog.review import doubts
from kbq.catalog.schemes.scheme import choose_scheme, choose_scheme_row
from kbq.db.engine import Tx
from kbq.errors import ConflictError
from kbq.jobs.parameters import DoubtsParams
from kbq.results.jobs import JobDetails, State
from kbq.results.review import DoubtedPaper, RejectedHeading
from kbq.service import jobs
from kbq.service.arguments import Name, Number, checked
from kbq.service.backend import Area, Backend


class Doubts(Area):
    @checked
    def listing(
        self,
        *,
        scheme: Name | None = None,
        collection: Name | None = None,
        limit: Number | None = None,
        wait: bool = False,
    ) -> list[DoubtedPaper]:
        """List the catalogued records that may have a wrong or a missing subject, likeliest first.

        With `wait`, the records are judged first if any has changed since they last were.
        """
        if wait:
            bring_up_to_date(self._backend, scheme, collection)
        with self._db.read() as tx:
            chosen, members = choose_scheme(tx, scheme), collections.members(tx, collection)
            for reminder in doubts.reminders(tx, chosen, members) if wait else ():
                self._backend.listener.warn(reminder)
            return doubts.listing(tx, chosen, members, limit or None)

    @checked
    def search(self, *, scheme: Name | None = None, wait: bool = False) -> JobDetails:
        """Judge each catalogued record by the others, in a job."""
        return _search(self._backend, scheme, wait=wait)

    @checked
    def rejected(
        self, *, scheme: Name | None = None, collection: Name | None = None
    ) -> list[RejectedHeading]:
        """List the headings that a reviewer has rejected, and that still stand in their records."""
        with self._db.read() as tx:
            members = collections.members(tx, collection)
            return list(doubts.rejected_headings(tx, choose_scheme(tx, scheme), members))


def bring_up_to_date(backend: Backend, scheme: str | None, collection: str | None) -> None:
    """Returns once the stored doubts are those of the catalogue as it is."""
    jobs.wait_for_workers(backend)
    with backend.connect().read() as tx:
        collections.members(tx, collection)  # a mistyped name is refused before the long work
        if doubts.Catalogue.read(tx, choose_scheme(tx, scheme)).is_searched(tx):
            return
    job = _search(backend, scheme, wait=True)
    if job.state != State.DONE:
        outcome = f"failed. {job.error}" if job.state == State.FAILED else "was cancelled."
        raise ConflictError(f"Job {job.job}, which judges the records, {outcome}")


def _search(backend: Backend, scheme: str | None, *, wait: bool) -> JobDetails:
    def params(tx: Tx) -> DoubtsParams:
        return DoubtsParams(scheme=choose_scheme_row(tx, scheme).name)

    return jobs.submit(backend, params, wait=wait)
