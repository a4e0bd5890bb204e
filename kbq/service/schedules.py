"""Schedules, and the clock that starts their jobs."""

import time
from collections.abc import Callable

from kbq.errors import ArgumentError, check_choices
from kbq.jobs import timetable
from kbq.jobs.parameters import ClassifyParams, IngestParams, RetrainParams, SyncParams, harvested
from kbq.locations import worker_module
from kbq.results.jobs import JobDetails, ScheduleRemoval, ScheduleSummary
from kbq.service import jobs
from kbq.service.arguments import Name, Number, checked
from kbq.service.backend import Area

TASKS = tuple(timetable.TASKS)
_TICK_SECONDS = 2


class Schedules(Area):
    @checked
    def add(
        self,
        task: str,
        cron: Name,
        *,
        time_zone: Name = "UTC",
        scheme: Name | None = None,
        collection: Name | None = None,
        url: str | None = None,
        labels: bool = True,
        connection: Name | None = None,
    ) -> ScheduleSummary:
        """`url` and `labels` are for a harvest, and `connection` for a sync."""
        check_choices("task", [task], TASKS)
        if (task == "harvest") != bool(url):
            raise ArgumentError("harvest needs `url=`, and the other tasks take none.")
        if (task == "sync") != bool(connection):
            raise ArgumentError("sync needs `connection=`, and the other tasks take none.")
        if connection and (scheme or collection or not labels):
            raise ArgumentError("A sync takes in every record, and tags it with every scheme.")
        params: timetable.Scheduled
        if connection:
            from kbq.catalog.syncing import connections

            with self._db.read() as tx:
                params = SyncParams(connection=connections.choose(tx, connection).name)
        elif url:
            files = [harvested(url)]
            params = IngestParams(collection=collection, labels=labels, files=files)
        elif task == "retrain":
            params = RetrainParams(scheme=scheme, collection=collection)
        else:
            params = ClassifyParams(scheme=scheme, collection=collection)
        with self._db.write() as tx:
            return timetable.add(tx, task, params, cron, time_zone)

    def listing(self) -> list[ScheduleSummary]:
        with self._db.read() as tx:
            return timetable.listing(tx)

    @checked
    def remove(self, schedule: Number) -> ScheduleRemoval:
        with self._db.write() as tx:
            return timetable.remove(tx, schedule)

    def start_due(self) -> list[JobDetails]:
        """Start the jobs that are due. Without a broker, they are run too."""
        started = []
        for job_id in timetable.fire_due(self._db, embedded=self._backend.broker is None):
            jobs.start(self._backend, job_id)
            started.append(jobs.details(self._backend, job_id))
        return started

    def beat(self, on_run: Callable[[list[JobDetails]], None]) -> None:
        """Start what is due until stopped. Jobs for workers are logged, not given to `on_run`."""
        if self._backend.broker:
            worker_module("beat").run(self._db, self._backend.settings)
            return
        while True:
            on_run(self.start_due())
            time.sleep(_TICK_SECONDS)
