"""`kbq users`."""

import click

from kbq.cli import display
from kbq.cli.app import NAME, App, reports
from kbq.results.administration import NewUser, Role, User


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
