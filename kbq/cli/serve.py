"""`kbq serve`."""

from ipaddress import ip_network
from typing import Any

import click

from kbq.cli import display
from kbq.errors import ArgumentError
from kbq.http.options import Options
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
