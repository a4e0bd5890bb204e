"""`kbq serve` and `kbq users`."""

from ipaddress import ip_network
from typing import Any

import click

from kbq.cli import display
from kbq.cli.app import NAME, App, reports
from kbq.errors import ArgumentError
from kbq.http.options import Options
from kbq.results.administration import NewUser, Role, User
from kbq.settings import Settings


@click.command()
@click.option("--host", default=Options.host, show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    default=Options.port,
    show_default=True,
    help="0 takes a free one.",
)
@click.option("--open-suggest", is_flag=True, help="Ask for no token under /v1, except for learn.")
@click.option(
    "--allow-host",
    "host_names",
    metavar="NAME",
    multiple=True,
    help="A name by which clients reach this server, besides localhost. May be repeated.",
)
@click.option(
    "--allow-origin",
    "origins",
    metavar="URL",
    multiple=True,
    help="A site whose pages may call /v1, such as https://deposit.example.org. May be repeated.",
)
@click.option(
    "--proxy",
    "proxies",
    type=ip_network,
    metavar="ADDRESS",
    multiple=True,
    help="The IP address or network of a proxy whose headers are believed. May be repeated.",
)
@click.option("--user-header", metavar="NAME", help="The header in which --proxy names the user.")
def serve(**given: Any) -> None:
    """Serve the review pages, Annif's REST API under /v1 and kbq's own under /api."""
    try:
        options = Options(**given)
    except ArgumentError as error:
        raise click.UsageError(display.printable(display.as_flags(str(error)))) from error
    from kbq.http.server import run

    run(Settings.from_environment(), options, lambda url: display.say(f"kbq is ready at {url}"))


@click.group()
def users() -> None:
    """Say who may use `kbq serve`."""


@users.command()
@click.argument("name", type=NAME)
@click.option(
    "--role",
    type=click.Choice([role.value for role in Role]),
    required=True,
    help="Readers read, reviewers also decide, and admins also run jobs.",
)
@reports
def add(app: App, name: str, role: str) -> None:
    """Add a user, and show their token this once."""
    app.show(app.service.users.add(name, role=role), _print_token)


@users.command("list")
@reports
def list_users(app: App) -> None:
    """List the users."""
    app.show(app.service.users.listing(), _print_list)


@users.command()
@click.argument("name", type=NAME)
@reports
def remove(app: App, name: str) -> None:
    """Remove a user. Their token and sessions end, and their decisions stay."""
    app.show(app.service.users.remove(name), lambda user: display.say(f"{user.name} is removed."))


def _print_token(user: NewUser) -> None:
    display.say(f"Added {user.name} as {user.role}. This token is not shown again:")
    display.say(user.token)


def _print_list(listed: list[User]) -> None:
    display.table(
        ("name", "role", "added"),
        ((user.name, user.role, user.added_at) for user in listed),
        empty="There are no users. Add one with `kbq users add NAME --role admin`.",
    )
