"""A job's progress bars, on a terminal."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from kbq.errors import KbqError
from kbq.results.jobs import StageProgress

_POLL_SECONDS = 0.4


@contextmanager
def progress_bars(stages: Callable[[], list[StageProgress]]) -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import Progress, TaskID, TimeElapsedColumn

    columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    bars = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    finished = threading.Event()

    def follow() -> None:
        tasks: dict[str, TaskID] = {}
        while not finished.wait(_POLL_SECONDS):
            with suppress(KbqError):
                for stage in stages():
                    if stage.stage not in tasks:
                        tasks[stage.stage] = bars.add_task(stage.stage, total=None)
                    if stage.progress:
                        bars.update(tasks[stage.stage], total=1, completed=stage.progress)

    follower = threading.Thread(target=follow, daemon=True)
    with bars:
        follower.start()
        try:
            yield
        finally:
            finished.set()
            follower.join()
