"""What the commands that delete have in common."""

import sys
from collections.abc import Callable

import click

from kbq.cli import display
from kbq.cli.app import App
from kbq.results.administration import Deletion

yes_option = click.option("--yes", is_flag=True, help="Do not ask.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Only say what would go.")


def delete(app: App, request: Callable[..., Deletion], *, yes: bool, dry_run: bool) -> None:
    """Say what goes, then ask on a terminal. A script has to give --yes."""

    def confirm(deletion: Deletion) -> bool:
        display.note(deletion.summary)
        for warning in deletion.warnings:
            display.warn(warning)
        if not yes and not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
            raise click.UsageError("Nothing was deleted. Add --yes to go on.")
        return yes or click.confirm("Delete?", err=True)

    deletion = request(dry_run=dry_run, confirm=confirm)
    if dry_run or app.as_json:
        app.show(deletion, lambda one: display.say(f"{one.summary} Nothing was deleted yet."))
    else:
        display.say("Deleted.")
