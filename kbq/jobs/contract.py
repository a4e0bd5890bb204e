"""What a kind of job must provide, and what its steps are given."""

import importlib
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from kbq.db import jobs
from kbq.db.engine import Database, Tx, limit_idling
from kbq.db.jobs import Job, Step
from kbq.jobs.parameters import Params
from kbq.records import Json
from kbq.results.jobs import JobResult

# Each is a module of this package that defines KIND.
KINDS = ("ingest", "embed", "train", "prove", "classify", "doubts", "retrain", "sync")
DEFAULT_QUEUE, TRAIN_QUEUE = QUEUES = ("default", "train")

# Stores what a step has computed, and returns the step's result.
Commit: TypeAlias = Callable[[Tx], Json]

PERMILLE = 1000  # the amount of work in a step that reports its own progress
_LEAST_IDLE_SECONDS = 10
_REPORT_SECONDS, _LOG_SECONDS = 2, 30

log = logging.getLogger(__name__)


class Stopped(Exception):  # noqa: N818
    """The step has passed to another process, or its job has ended."""


class Work(NamedTuple):
    payload: Json
    amount: int


@dataclass
class Context:
    db: Database
    job: Job
    step: Step
    lease_seconds: float
    _checked_at: float = 0
    _started_at: float = field(default_factory=time.monotonic)
    _reported: tuple[str, float] = ("", 0)  # the phase, and when

    def check(self) -> None:
        """Raise `Stopped` if the work is no longer wanted. Cheap enough to call often."""
        if time.monotonic() - self._checked_at > 1:
            with self.db.read() as tx:
                if not jobs.still_wanted(tx, self.step, embedded=self.job.embedded):
                    raise Stopped
            self._checked_at = time.monotonic()

    def report(self, phase: str, share: float) -> None:
        """`check`, and tell `jobs show` and the log how far the step is."""
        self.check()
        moment, (last_phase, last) = time.monotonic(), self._reported
        if moment - max(last, self._started_at) < _REPORT_SECONDS:
            return
        self._reported = phase, moment
        with self.db.write() as tx:
            jobs.change_own_step(tx, self.step, phase=phase, done=int(share * self.step.total))
        if phase != last_phase or moment // _LOG_SECONDS > last // _LOG_SECONDS:
            left = jobs.seconds_left(moment - self._started_at, share)
            entry = {"job": self.job.id, "stage": self.step.name, "phase": phase}
            log.info(
                "progress",
                extra={"fields": entry | {"progress": round(share, 3), "seconds_left": left}},
            )

    @contextmanager
    def writing(self) -> Iterator[Tx]:
        """Open a transaction that commits only if the step is still ours and its job goes on."""
        with self.db.write() as tx:
            limit_idling(tx, max(self.lease_seconds, _LEAST_IDLE_SECONDS))
            if not jobs.change_own_step(tx, self.step, error=None):
                raise Stopped
            yield tx

    def lock_job(self, tx: Tx) -> Job:
        """Call last in `writing`, so that a job's steps write side by side until then."""
        job = jobs.get(tx, self.job.id, lock=True)
        if job is None or not job.unfinished:
            raise Stopped
        return job

    def checkpoint(self, tx: Tx, result: Json, done: int) -> None:
        """Record how far the step is. A later attempt finds this in `step.result`."""
        jobs.change_own_step(tx, self.step, result=result, done=done, losses=0)
        self.lock_job(tx)


@dataclass(frozen=True)
class Stage:
    name: str  # jobs and steps store it, so it stays
    plan: Callable[[Tx, Job], Sequence[Work]]  # called when the stage before it is done
    run: Callable[[Context], Commit]  # with no transaction open
    queue: str = DEFAULT_QUEUE
    repeats: bool = False  # planned again until it has no more work


@dataclass(frozen=True)
class JobKind:
    # Checks the request and fills in what it leaves open, when the job's turn has come.
    prepare: Callable[[Tx, Job], Params]
    # Whether the job must wait for an earlier, unfinished one.
    follows: Callable[[Tx, Job, Job], bool]
    stages: Sequence[Stage]
    summarise: Callable[[Tx, Job], JobResult | None]

    def stage(self, name: str) -> Stage:
        return next(stage for stage in self.stages if stage.name == name)


def kind_of(name: str) -> JobKind:
    """Import a kind of job on demand, since most kinds bring the numeric libraries."""
    kind: JobKind = importlib.import_module(f"kbq.jobs.{name}").KIND
    return kind


def results_of(tx: Tx, job: Job, stage: Stage) -> list[Json]:
    return [s.result for s in jobs.steps_of(tx, job.id) if s.name == stage.name and s.result]
