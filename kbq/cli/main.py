"""The `kbq` command. A subcommand's module is imported only when it is run."""

import gc
import importlib
import os
import sys
from pathlib import Path
from typing import Any

import click
from click.exceptions import NoSuchCommand

from kbq.errors import KbqError
from kbq.settings import collect_garbage_seldom, hide_passwords, use_one_thread

# By section: the command, its module in this package, and its line in `kbq --help`.
_SECTIONS = {
    "Load": [
        ("categories", "categories", "Load, derive, look up and delete subject schemes."),
        ("kb", "kb", "Load knowledge bases, and link categories to their entities."),
        ("ingest", "ingest", "Load papers from files, or harvest them over OAI-PMH."),
        ("connections", "connections", "Connect to Koha, DSpace, InvenioRDM or a folder."),
        ("sync", "connections", "Fetch a catalogue's changes, tag them, and write the tags back."),
        ("collections", "papers", "List and delete the names that papers were loaded under."),
    ],
    "Learn and tag": [
        ("embed", "learn", "Store a vector for each paper that lacks one."),
        ("train", "learn", "Train a model."),
        ("classify", "learn", "Tag the papers that a model has not tagged yet."),
        ("retrain", "learn", "Train a challenger, and promote it unless it is worse."),
        ("models", "models", "Look up, promote, roll back, export and import models."),
        ("review", "review", "Send papers to cataloguers in a spreadsheet, and take it back."),
    ],
    "Ask": [
        ("status", "operations", "Show the state of the library, its jobs and its workers."),
        ("papers", "papers", "Look up, count and delete papers, and list doubts about them."),
        ("suggest", "suggest", "Suggest categories for a text."),
        ("evaluate", "models", "Measure a model against labelled papers."),
        ("export", "export", "Write the tags to a file."),
        ("report", "report", "Report on quality and on the review backlog."),
    ],
    "Operate": [
        ("demo", "demo", "Run the whole pipeline on a small example."),
        ("serve", "serve", "Serve the review pages, and an API for other programs."),
        ("users", "serve", "Say who may use the server."),
        ("jobs", "jobs", "Follow, cancel and retry jobs."),
        ("schedule", "jobs", "Sync, retrain, classify and harvest at set times."),
        ("beat", "jobs", "Start the scheduled jobs."),
        ("prune", "operations", "Free the space of old models, predictions and vectors."),
        ("worker", "operations", "Run the steps of jobs, as a service."),
        ("db", "operations", "Set up or upgrade the database."),
    ],
}
_MODULES = {name: module for section in _SECTIONS.values() for name, module, _ in section}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"kbq.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        if isinstance(command, click.Group):
            for subcommand in command.commands.values():  # Click would cut the first sentence short
                subcommand.short_help = subcommand.get_short_help_str(limit=sys.maxsize)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except NoSuchCommand as error:  # Click offers only commands that are imported
            raise NoSuchCommand(error.command_name, possibilities=_MODULES, ctx=ctx) from None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(11), summary) for name, _, summary in section])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KbqError as error:
            from kbq.cli.display import as_flags, printable

            raise click.ClickException(printable(as_flags(hide_passwords(str(error))))) from error


@click.group("kbq", cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="kbq", prog_name="kbq")
def cli() -> None:
    """Tag a digital library's papers with subject categories.

    \b
    KBQ_DATABASE_URL  where everything is kept (default: kbq.db in this folder)
    KBQ_BROKER_URL    Redis, if workers are to run the jobs (default: none)
    """


def main() -> None:
    use_one_thread()
    collect_garbage_seldom()
    sys.stderr = sys.stderr or Path(os.devnull).open("w")  # noqa: SIM115
    try:
        cli(prog_name="kbq")
    except OSError as error:
        sys.exit(f"Error: {_worded(error)}")
    finally:
        _drop_unwritable_output()
        gc.freeze()  # nor is there any need to search them as Python exits


def _worded(error: OSError) -> str:
    from kbq.cli.display import printable

    if error.filename:
        return printable(f"{error.filename}: {error.strerror}.")
    return printable(
        f"{error.strerror or error}. Check where standard output goes, and the space there and in "
        "the temporary folder (TMPDIR)."
    )


def _drop_unwritable_output() -> None:
    """Discard output that cannot be written, or Python retries as it exits, and complains."""
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
