"""Shares a training among job steps, so that processes share it and a killed one loses little.

One step fixes the papers to learn from, and several make the model's parts and store them. The
job's own last step joins those, after making any that it lacks. With few labels it makes them all.
"""

import io
import threading
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from kbq.catalog.models import training_data
from kbq.catalog.models.training_data import Selection, TrainingData
from kbq.catalog.schemes.scheme import choose_scheme, choose_scheme_row
from kbq.db import blobs, jobs, labels
from kbq.db.engine import Tx
from kbq.db.jobs import Job
from kbq.db.papers import Condition
from kbq.jobs import embed
from kbq.jobs.contract import PERMILLE, TRAIN_QUEUE, Commit, Context, Stage, Work
from kbq.jobs.parameters import Recipe
from kbq.json_values import from_json
from kbq.learning import artefacts, training
from kbq.learning.methods import METHODS
from kbq.learning.progress import Progress
from kbq.learning.training import Part, Plan, Trained
from kbq.records import SOURCES, Json

_SELECT, _FIT = "select", "fit"
# From so many labelled papers on, so many steps. A larger library has fewer folds.
_STEPS = ((15_000, 4), (training.MIN_TO_HOLD_OUT, 6))
_READING = 0.06  # of a step's time
_KEPT_SECONDS = 30  # for which a process holds the papers, in case it gets the next step too

# The labelled rows to hold out, so as to compare the model with another.
Contested = Callable[[Context, Selection, TrainingData], Collection[int]]


def recipe_of(job: Job) -> Recipe:
    return from_json(Recipe, job.params)


def one_step(tx: Tx, job: Job) -> list[Work]:
    encoder = embed.encoder_of(tx, job)
    return [Work({"encoder": encoder.id if encoder else None}, PERMILLE)]


def select(tx: Tx, context: Context, among: Condition) -> Selection:
    recipe, encoder = recipe_of(context.job), context.step.payload["encoder"]
    scheme = choose_scheme(tx, recipe.scheme)
    return training_data.select(tx, scheme, among, _knowledge_bases(recipe), encoder)


def stages(choose: Callable[[Tx, Context], Selection | None], contested: Contested) -> list[Stage]:
    """Returns those that go before the job's own. `choose` gives None if nothing is to be done."""

    def plan_selection(tx: Tx, job: Job) -> list[Work]:
        scheme = choose_scheme_row(tx, recipe_of(job).scheme)
        return one_step(tx, job) if _steps_for(labels.count_labelled(tx, scheme.id)) else []

    def fix_selection(context: Context) -> Commit:
        with context.db.read() as tx:
            chosen = choose(tx, context)
        if chosen is None or not (count := _steps_for(len(chosen.labels))):
            return lambda _: {}
        shared = {"steps": count, "encoder": chosen.encoder_id}
        return _storing(chosen.packed(), shared)

    def plan_parts(tx: Tx, job: Job) -> list[Work]:
        return [
            Work({"first": first, "every": done["steps"], "encoder": done["encoder"]}, PERMILLE)
            for done in _results(tx, job, _SELECT)
            for first in range(done["steps"])
        ]

    def make_parts(context: Context) -> Commit:
        if (chosen := fixed_selection(context)) is None:
            return lambda _: {}
        data, payload = gather(context, chosen), context.step.payload
        plan = _plan(context, data, contested(context, chosen, data))
        numbers = range(payload["first"], len(plan.makers), payload["every"])
        try:
            with data.task.progress.part(0.9):
                parts = plan.make(data.task, numbers)
        finally:
            _kept.expire()
        return _storing(artefacts.pack(list(parts.items())), {}) if parts else lambda _: {}

    return [
        Stage(_SELECT, plan_selection, fix_selection, TRAIN_QUEUE),
        Stage(_FIT, plan_parts, make_parts, TRAIN_QUEUE),
    ]


def fixed_selection(context: Context) -> Selection | None:
    """Returns None if no step has fixed one, or the scheme has changed since."""
    recipe = recipe_of(context.job)
    for stored in _stored(context, _SELECT):
        with context.db.read() as tx:
            scheme = choose_scheme(tx, recipe.scheme)
            return training_data.unpacked(tx, stored, scheme, _knowledge_bases(recipe))
    return None


def gather(context: Context, chosen: Selection) -> TrainingData:
    recipe, progress = recipe_of(context.job), Progress(context.report)
    key = context.db.url, context.job.id, context.job.created_at, chosen.fingerprint
    with progress.part(_READING, "reading the papers"):
        data = _kept.take(key) or training_data.gather(
            context.db, chosen, METHODS[recipe.method], recipe.seed, recipe.fields, progress
        )
    data.task.progress = progress
    if context.step.name == _FIT:
        _kept.key, _kept.data = key, data
    return data


def finish(
    context: Context,
    data: TrainingData,
    comparison_rows: Collection[int] = (),
    *,
    with_stored_parts: bool,
) -> Trained:
    plan, parts = _plan(context, data, comparison_rows), dict[int, Part]()
    for stored in _stored(context, _FIT) if with_stored_parts else ():
        parts.update(artefacts.unpack(stored))
    lacking = [number for number in range(len(plan.makers)) if number not in parts]
    with data.task.progress.part(0.8 * len(lacking) / len(plan.makers)):
        parts |= plan.make(data.task, lacking)
    trained = training.join(METHODS[recipe_of(context.job).method], data.task, parts)
    context.report("storing the model", 0.97)
    return trained


def remove_parts(tx: Tx, job: Job) -> None:
    for done in (*_results(tx, job, _SELECT), *_results(tx, job, _FIT)):
        blobs.remove(tx, done["blob"])


@dataclass
class _KeptData:
    """The papers of this process's last step, with the indexes that it has built of them."""

    key: object = None
    data: TrainingData | None = None
    _timer: threading.Timer | None = None

    def take(self, key: object) -> TrainingData | None:
        if self._timer:
            self._timer.cancel()
        data, self.data = self.data, None
        return data if key == self.key else None

    def expire(self) -> None:
        self._timer = threading.Timer(_KEPT_SECONDS, self.take, [None])
        self._timer.daemon = True
        self._timer.start()


_kept = _KeptData()


def _plan(context: Context, data: TrainingData, comparison_rows: Collection[int]) -> Plan:
    recipe = recipe_of(context.job)
    method = METHODS[recipe.method]
    return training.plan(method, method.Settings(**recipe.settings), data.task, comparison_rows)


def _knowledge_bases(recipe: Recipe) -> Collection[str]:
    method = METHODS[recipe.method]
    chosen = (method.needs_sources or SOURCES) if recipe.kb is None else recipe.kb
    return chosen if method.uses_knowledge else ()


def _steps_for(labelled: int) -> int:
    return next((count for least, count in _STEPS if labelled >= least), 0)


def _storing(content: bytes, result: Json) -> Commit:
    return lambda tx: result | {"blob": blobs.store(tx, io.BytesIO(content))}


def _results(tx: Tx, job: Job, stage: str) -> list[Json]:
    return [step.result for step in jobs.steps_of(tx, job.id) if step.name == stage and step.result]


def _stored(context: Context, stage: str) -> Iterator[bytes]:
    """What has been pruned since the job failed is left out."""
    with context.db.read() as tx:
        kept = [r["blob"] for r in _results(tx, context.job, stage) if blobs.size(tx, r["blob"])]
    return (blobs.read_checked(context.db, blob_id) for blob_id in kept)
