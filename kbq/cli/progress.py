"""A job's progress: bars on a terminal, and a line a minute in a log."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from kbq.cli import display
from kbq.errors import KbqError
from kbq.results.jobs import StageProgress

_POLL_SECONDS = 0.4
_LOG_SECONDS = 60


@contextmanager
def progress_bars(stages: Callable[[], list[StageProgress]]) -> Iterator[None]:
    if not sys.stderr.isatty():
        with _following(stages, _log, _LOG_SECONDS):
            yield
        return
    from rich.console import Console
    from rich.progress import Progress, TaskID, TextColumn, TimeElapsedColumn

    columns = (
        *Progress.get_default_columns()[:3],
        TimeElapsedColumn(),
        TextColumn("{task.fields[doing]}"),
    )
    bars = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    tasks: dict[str, TaskID] = {}

    def draw(stage: StageProgress) -> None:
        if stage.stage not in tasks:
            tasks[stage.stage] = bars.add_task(stage.stage, total=None, doing="")
        total = 1 if stage.progress else None
        bars.update(tasks[stage.stage], total=total, completed=stage.progress, doing=doing(stage))

    with bars, _following(stages, draw, _POLL_SECONDS):
        yield


def doing(stage: StageProgress) -> str:
    """Empty unless the stage is running."""
    left = stage.seconds_left
    time = left and (f"about {round(left / 60)} min left" if left > 90 else f"about {left} s left")
    return ", ".join(filter(None, (stage.phase, time or None)))


def _log(stage: StageProgress) -> None:
    if doing(stage):
        display.note(f"{stage.stage}: {stage.progress:.0%}, {doing(stage)}")


@contextmanager
def _following(
    stages: Callable[[], list[StageProgress]], show: Callable[[StageProgress], None], pause: float
) -> Iterator[None]:
    finished = threading.Event()

    def follow() -> None:
        while not finished.wait(pause):
            with suppress(KbqError):
                for stage in stages():
                    show(stage)

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield
    finally:
        finished.set()
        follower.join()
