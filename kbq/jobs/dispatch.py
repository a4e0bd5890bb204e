"""Service mode: tells the workers which steps wait, and recovers the ones that got lost."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Protocol

from kbq.db import jobs
from kbq.db.engine import Database
from kbq.jobs import ledger
from kbq.jobs.contract import QUEUES

_LEAST_WINDOW = 4


class Broker(Protocol):
    """Each method raises `UnavailableError` within seconds if the broker is down."""

    def length(self, queue: str) -> int: ...

    def publish(self, queue: str, step_ids: Sequence[int]) -> None: ...


def dispatch(db: Database, broker: Broker) -> None:
    """Start the jobs whose turn has come, and publish as many steps as workers can soon take."""
    with db.read() as tx:
        waiting = [job.id for job in jobs.unfinished(tx, embedded=False) if job.stage is None]
        window = max(_LEAST_WINDOW, sum(worker.concurrency for worker in jobs.live_workers(tx)))
    for job_id in waiting:
        with db.write() as tx:
            ledger.start_if_ready(tx, job_id)
    for queue in QUEUES:
        with db.write() as tx:
            step_ids = jobs.take_for_publishing(tx, queue, window)
        if step_ids:
            broker.publish(queue, step_ids)


def sweep(db: Database, broker: Broker, interval: timedelta) -> None:
    """Recover the steps that were lost. Any number of workers may sweep at once."""
    with db.write() as tx:
        for step in sorted(jobs.expired_steps(tx), key=lambda step: step.job_id):
            ledger.give_back(tx, step, f"the worker {step.worker} stopped, or lost its process.")
    for queue in QUEUES:
        # A step that waits while its queue is empty has lost its message.
        if broker.length(queue) == 0:
            with db.write() as tx:
                jobs.forget_publishing(tx, queue, older_than=interval)
    dispatch(db, broker)
