"""`kbq demo`."""

import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

import click

from kbq.cli.main import cli
from kbq.locations import EXAMPLE

_COMMANDS = (
    "categories load categories.csv",
    "ingest labelled.jsonl --collection labelled",
    "ingest backlog.csv --collection backlog",
    "ingest incoming.csv --collection incoming",
    "embed --encoder word2vec",
    "train --collection labelled",
    "evaluate --collection backlog",
    "classify",
    "export --collection incoming --format csv",
    "suggest 'An index that speeds up queries on large tables'",
    "status",
)


@click.command()
@click.option("--serve", is_flag=True, help="Then serve the example, with papers to review.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="For --serve.")
def demo(serve: bool, port: int | None) -> None:
    """Run the whole pipeline on a small example, offline and in a scratch database."""
    if port is not None and not serve:
        raise click.UsageError("--port needs --serve.")
    click.echo(
        "The example's papers and labels are model-written, and few. They show the commands;\n"
        "their accuracy says nothing about real papers."
    )
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), _without_settings():
        for path in EXAMPLE.iterdir():
            shutil.copyfile(path, path.name)
        for command in _COMMANDS:
            _run(command)
        if serve:
            _run("models precision 0.9")
            _run("users add demo --role admin")
            library = shlex.quote(str(Path(scratch, "kbq.db")))
            click.echo(
                "\nThe demo's library is deleted when it stops. Until then, commands reach it with"
                f"\nKBQ_DATABASE_URL={library}"
            )
            click.echo("\nOpen the address below, and sign in with the token above. Ctrl-C stops.")
            _run("serve" if port is None else f"serve --port {port}")
    click.echo("\nThe scratch database is gone. Start yours with `kbq categories load FILE`.")


def _run(command: str) -> None:
    click.secho(f"\n$ kbq {command}", bold=True)
    cli.main(shlex.split(command), prog_name="kbq", standalone_mode=False)


@contextmanager
def _without_settings() -> Iterator[None]:
    """Keeps the demo away from the user's own database and broker."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("KBQ_")}
    try:
        yield
    finally:
        os.environ.update(hidden)
