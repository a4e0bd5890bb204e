"""Follows, cancels and retries jobs."""

from kbq.db import ingests, jobs
from kbq.errors import check_choices
from kbq.jobs import describing, ledger
from kbq.results.jobs import JobDetails, JobSummary, RejectedRecord, StageProgress, State
from kbq.service import running
from kbq.service.arguments import Number, checked
from kbq.service.backend import Area


class Jobs(Area):
    @checked
    def listing(
        self, *, state: str | None = None, after: Number | None = None, limit: Number | None = None
    ) -> list[JobSummary]:
        """Newest first. `after` is the id of the last job of the page before."""
        check_choices("state", [state] if state else [], list(State))
        with self._db.read() as tx:
            return describing.listing(tx, limit or None, state, after)

    @checked
    def show(self, job: Number) -> JobDetails:
        return running.details(self._backend, job)

    @checked
    def stages(self, job: Number) -> list[StageProgress]:
        """Cheap enough to ask for several times a second."""
        with self._db.read() as tx:
            return describing.stages(tx, job)

    @checked
    def wait(self, job: Number, *, timeout: float | None = None) -> JobDetails:
        """The job as it is when it has ended, or when the time is up."""
        running.wait_for(self._backend, job, timeout)
        return self.show(job)

    @checked
    def cancel(self, job: Number) -> JobDetails:
        with self._db.write() as tx:
            ledger.cancel(tx, job)
            return describing.show(tx, job)

    @checked
    def retry(self, job: Number, *, wait: bool = False) -> JobDetails:
        return running.launch(
            self._backend, lambda tx, embedded: ledger.retry(tx, job, embedded=embedded), wait=wait
        )

    def attend(self) -> None:
        """Where this service stands in for the workers, take up the jobs that were left waiting."""
        if own_worker := self._backend.own_worker:
            with self._db.read() as tx:
                waiting = jobs.unfinished(tx, embedded=False)
            if waiting:
                own_worker.wake()

    @checked
    def rejects(self, job: Number) -> list[RejectedRecord]:
        with self._db.read() as tx:
            return ingests.rejects_of(tx, ledger.get(tx, job).id, None)
