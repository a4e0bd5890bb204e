"""`kbq connections` and `kbq sync`."""

from typing import Any

import click

from kbq.cli import display
from kbq.cli.app import NAME, NUMBER, App, reports, wait_option
from kbq.cli.outcomes import print_changes, show_job
from kbq.results.connections import ConnectionRemoval, ConnectionSummary, RecordChange
from kbq.service.connections import DEFAULT_RATE, KINDS

_name_argument = click.argument("name", type=NAME)


@click.group()
def connections() -> None:
    """Connect to Koha, DSpace, InvenioRDM or a folder, for `kbq sync`."""


@connections.command()
@_name_argument
@click.option("--kind", type=click.Choice(KINDS), required=True)
@click.option("--url", metavar="ADDRESS", required=True, help="For a folder, its path.")
@click.option("--write", is_flag=True, help="Let it write tags. Default: it only reads.")
@click.option(
    "--rate", type=float, default=DEFAULT_RATE, show_default=True, help="Requests a second."
)
@reports
def add(app: App, **options: Any) -> None:
    """Add a connection. Its secrets come from the environment of whatever runs the sync.

    \b
    koha     KBQ_NAME_CLIENT_ID and KBQ_NAME_CLIENT_SECRET
    dspace   KBQ_NAME_USER and KBQ_NAME_PASSWORD
    invenio  KBQ_NAME_TOKEN

    NAME is the connection's, in capitals. With _FILE at its end, a variable names a file.
    """
    app.show(app.service.connections.add(**options), _print_added)


@connections.command("list")
@reports
def list_connections(app: App) -> None:
    """List the connections."""
    app.show(app.service.connections.listing(), _print_connections)


@connections.command("set")
@_name_argument
@click.option("--write/--no-write", default=None, help="Let it write tags, or only read.")
@click.option("--rate", type=float, help="Requests a second.")
@reports
def set_connection(app: App, **options: Any) -> None:
    """Let a connection write, or make it only read."""
    app.show(app.service.connections.set(**options), lambda changed: _print_connections([changed]))


@connections.command()
@_name_argument
@reports
def remove(app: App, name: str) -> None:
    """Remove a connection, with its schedules and its journal. Papers and tags stay."""
    app.show(app.service.connections.remove(name), _print_removal)


@connections.command()
@click.argument("job", type=NUMBER)
@reports
def journal(app: App, job: int) -> None:
    """List what a sync wrote, would write or skipped, with each record's subjects as they were."""
    app.show(app.service.connections.journal(job), _print_journal)


@click.command()
@_name_argument
@click.option("--dry-run", is_flag=True, help="Fetch and tag, but only show what it would write.")
@click.option("--limit", type=NUMBER, metavar="N", help="Write at most so many records.")
@click.option("--revert", type=NUMBER, metavar="JOB", help="Take back what that sync wrote.")
@click.option("--full", is_flag=True, help="Read every record again, changed or not.")
@click.option("--yes", is_flag=True, help="Go on even if many records lose their tags.")
@wait_option
@reports
def sync(app: App, **options: Any) -> None:
    """Fetch what has changed in a catalogue, tag it with every scheme, and write the tags back."""
    show_job(app, app.service.connections.sync(**options))


def _print_added(added: ConnectionSummary) -> None:
    rights = "may write" if added.write else "only reads"
    display.say(f'Added the connection "{added.name}", which {rights}.')
    if added.variables:
        display.say(f"Where `kbq sync` runs, set {' and '.join(added.variables)}.")
    else:
        display.say(f"Put exports into {added.url}/in, and run `kbq sync`.")


def _print_connections(listed: list[ConnectionSummary]) -> None:
    display.table(
        ("name", "kind", "address", "may", "rate", "secrets", "last job"),
        (
            (
                connection.name,
                connection.kind,
                connection.url,
                "write" if connection.write else "read",
                connection.rate and f"{connection.rate:g}/s",
                connection.variables,
                connection.last_job and str(connection.last_job),
            )
            for connection in listed
        ),
        empty="There are no connections. Add one with `kbq connections add`.",
    )


def _print_removal(removed: ConnectionRemoval) -> None:
    schedules = f", with schedule {display.cell(removed.schedules)}" if removed.schedules else ""
    display.say(f'Removed the connection "{removed.name}"{schedules}.')


def _print_journal(lines: list[RecordChange]) -> None:
    print_changes(lines, in_full=True)
    if not lines:
        display.say("The journal has nothing of that job.")
