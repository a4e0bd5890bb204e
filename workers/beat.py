"""Celery's clock, reading its timetable from SQL on every tick."""

import logging
from typing import Any

from celery import beat, signals

from kbq.db.engine import Database
from kbq.errors import KbqError
from kbq.jobs import dispatch, timetable
from kbq.settings import Settings

from .app import CeleryBroker, create_app
from .logs import log_to_stderr

log = logging.getLogger("kbq.beat")

_TICK_SECONDS = 2.0


def run(db: Database, settings: Settings) -> None:
    """Start due jobs until SIGTERM or Ctrl-C. It keeps no state, so any number may run."""
    broker = CeleryBroker(settings)

    class SqlScheduler(beat.Scheduler):  # type: ignore[misc]
        def setup_schedule(self) -> None:
            log.info("The beat is ready.")

        def tick(self, *_: Any, **__: Any) -> float:
            try:
                for job_id in timetable.fire_due(db, embedded=False):
                    log.info("fired", extra={"fields": {"job": job_id}})
                    dispatch.dispatch(db, broker)
            except KbqError as error:
                log.warning("%s", error)
            return _TICK_SECONDS

    signals.setup_logging.connect(log_to_stderr)
    create_app(settings).Beat(scheduler=SqlScheduler, quiet=True).run()
