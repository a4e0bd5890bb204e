"""Output for people. Whatever came from a file is shown as text, never obeyed as markup."""

import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from datetime import datetime

import click

from kbq.errors import KbqError
from kbq.results.jobs import StageProgress

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_OPTION = re.compile(r"`([a-z][a-z_]*)=([A-Z]*)`")
_UNLIMITED_WIDTH = 10_000
_POLL_SECONDS = 0.4
_LOG_SECONDS = 60


class Percent(float):
    """A fraction to be shown as a percentage."""


def printable(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text)


def as_flags(message: str) -> str:
    """Spell the options that a message names as they are typed: see `kbq.errors`."""

    def flag(found: re.Match[str]) -> str:
        return f"--{found[1].strip('_').replace('_', '-')} {found[2]}".rstrip()

    return _OPTION.sub(flag, message)


def say(text: str = "") -> None:
    click.echo(printable(text))


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def warn(text: str) -> None:
    note(f"Warning: {as_flags(text)}")


def can_ask() -> bool:
    """Tell whether a person at a terminal would see a question, and could answer it."""
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


def busy(text: str) -> AbstractContextManager[object]:
    """Show a spinner, on a terminal, for long work that cannot tell how far it is."""
    from rich.console import Console

    return Console(stderr=True).status(text) if sys.stderr.isatty() else nullcontext()


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def some_of(first: Sequence[str], total: int) -> str:
    more = f" and {total - len(first):,} more" if total > len(first) else ""
    return ", ".join(first) + more


def cell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case Percent():
            return f"{value:.1%}"
        case int():
            return f"{value:,}"
        case datetime():
            return value.astimezone().strftime("%Y-%m-%d %H:%M:%S")
        case list() | tuple():
            return ", ".join(map(cell, value))
        case dict():
            return ", ".join(f"{key}={cell(item)}" for key, item in value.items() if cell(item))
        case _:
            return printable(str(value))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> None:
    """Numbers go to the right. `empty` is said instead of a table with no rows."""
    listed = list(rows)
    if listed:
        _print(headings, listed, with_header=True)
    elif empty:
        say(empty)


def facts(values: Mapping[str, object]) -> None:
    """Names beside their values. Empty ones are left out."""
    rows = [(name, cell(value)) for name, value in values.items() if cell(value)]
    _print(("", ""), rows, with_header=False)


def _print(headings: Sequence[str], rows: Sequence[Sequence[object]], *, with_header: bool) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, pad_edge=False, show_header=with_header)
    for place, heading in enumerate(headings):
        numeric = any(type(row[place]) in (int, float, Percent) for row in rows)
        grid.add_column(heading, justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        grid.add_row(*(Text(cell(value)) for value in row))
    # In a pipe, a row stays on one line.
    console = Console(width=None if sys.stdout and sys.stdout.isatty() else _UNLIMITED_WIDTH)
    with console.capture() as captured:
        console.print(grid)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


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
    """Say what a running stage does and how long it may take. Others get an empty text."""
    left = stage.seconds_left
    time = left and (f"about {round(left / 60)} min left" if left > 90 else f"about {left} s left")
    return ", ".join(filter(None, (stage.phase, time or None)))


def _log(stage: StageProgress) -> None:
    if doing(stage):
        note(f"{stage.stage}: {stage.progress:.0%}, {doing(stage)}")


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
