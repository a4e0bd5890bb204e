"""A worker: children run the steps, while a thread in the parent sweeps for lost ones."""

import logging
import os
import socket
import threading
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from celery import signals

from kbq.db import jobs
from kbq.db.engine import Database
from kbq.errors import KbqError
from kbq.jobs import dispatch
from kbq.jobs.contract import KINDS, kind_of
from kbq.jobs.runner import run_step
from kbq.settings import Settings

from .app import RUN_STEP, CeleryBroker, create_app
from .logs import log_to_stderr

log = logging.getLogger("kbq.worker")

_SWEEPS_PER_LEASE = 9


class Worker:
    def __init__(
        self, db: Database, settings: Settings, queues: Sequence[str], concurrency: int
    ) -> None:
        self._db = db
        self._settings = settings
        self._queues = queues
        self._concurrency = concurrency
        self._broker = CeleryBroker(settings)
        self._name = f"kbq-{os.getpid()}@{socket.gethostname()}"
        self._stopping = threading.Event()

    def run(self) -> int:
        """Work until SIGTERM or Ctrl-C, after which running steps are finished."""
        self._broker.length(self._queues[0])
        for kind in KINDS:
            kind_of(kind)  # a child that is forked during the sweep's import would inherit its lock
        app = create_app(self._settings)

        def task(step_id: int) -> None:
            self._run_step(step_id)

        app.task(name=RUN_STEP, shared=False)(task)
        signals.setup_logging.connect(log_to_stderr)
        signals.worker_process_init.connect(self._set_up_child)
        signals.worker_ready.connect(self._start_sweeping)
        worker = app.Worker(
            hostname=self._name,
            queues=list(self._queues),
            concurrency=self._concurrency,
            pool_cls="prefork",
            quiet=True,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        try:
            worker.start()
        finally:
            self._stopping.set()
            with suppress(KbqError), self._db.write() as tx:
                jobs.check_out(tx, self._name)
        return int(worker.exitcode or 0)

    def _run_step(self, step_id: int) -> None:
        try:
            run_step(self._db, step_id, self._name, self._settings.lease_seconds, embedded=False)
            dispatch.dispatch(self._db, self._broker)
        except KbqError as error:
            log.warning("%s The next sweep will try again.", error)

    def _set_up_child(self, **_: Any) -> None:
        self._db.forget_connections()

    def _start_sweeping(self, **_: Any) -> None:
        log.info("%s is ready for the queues %s.", self._name, ", ".join(self._queues))
        threading.Thread(target=self._keep_sweeping, daemon=True).start()

    def _keep_sweeping(self) -> None:
        lease = timedelta(seconds=self._settings.lease_seconds)
        interval = lease / _SWEEPS_PER_LEASE
        while not self._stopping.is_set():
            try:
                with self._db.write() as tx:
                    jobs.check_in(tx, self._name, self._queues, self._concurrency, lease)
                dispatch.sweep(self._db, self._broker, interval)
            except KbqError as error:
                log.warning("%s", error)
            except Exception:
                log.exception("The sweep failed.")
            self._stopping.wait(interval.total_seconds())
