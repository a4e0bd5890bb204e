"""Output for people. Whatever came from a file is shown as text, never obeyed as markup."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime

import click

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_OPTION = re.compile(r"`([a-z][a-z_]*)=([A-Z]*)`")
_UNLIMITED_WIDTH = 10_000


class Percent(float):
    """A fraction to be shown as a percentage."""


def printable(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text)


def as_flags(message: str) -> str:
    """With the options that it names spelt as they are typed: see `kbq.errors`."""

    def flag(found: re.Match[str]) -> str:
        return f"--{found[1].strip('_').replace('_', '-')} {found[2]}".rstrip()

    return _OPTION.sub(flag, message)


def say(text: str = "") -> None:
    click.echo(printable(text))


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def warn(text: str) -> None:
    note(f"Warning: {as_flags(text)}")


def busy(text: str) -> AbstractContextManager[object]:
    """A spinner, on a terminal, for long work that cannot tell how far it is."""
    from rich.console import Console

    return Console(stderr=True).status(text) if sys.stderr.isatty() else nullcontext()


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def some_of(first: Sequence[str], total: int) -> str:
    return ", ".join(first) + f" and {total - len(first):,} more" * (total > len(first))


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
