"""What commands share: the `App` that each is given, their options, and asking before deleting."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from typing import Any, TypeVar

import click
import orjson

from kbq.cli import display
from kbq.errors import ArgumentError, ConflictError, NotFoundError
from kbq.json_values import to_json
from kbq.results.administration import DeletionSummary
from kbq.service import Service, arguments
from kbq.service.backend import Listener
from kbq.settings import Settings
from kbq.text import clean

_Value = TypeVar("_Value")
_FIRST_COMMAND = "`kbq categories load FILE`"


class App:
    def __init__(self, *, as_json: bool = False) -> None:
        self.as_json = as_json
        listener = Listener(
            note=display.note,
            warn=display.warn,
            held_up=_say_held_up,
            following=lambda job: display.progress_bars(lambda: self.service.jobs.stages(job)),
        )
        self.service: Service = Service(Settings.from_environment(), listener)
        click.get_current_context().call_on_close(self.service.close)

    def show(self, value: _Value, for_people: Callable[[_Value], None]) -> None:
        if self.as_json:
            click.echo(orjson.dumps(to_json(value, display.as_flags), option=orjson.OPT_INDENT_2))
        else:
            for_people(value)
        for warning in getattr(value, "warnings", None) or ():
            display.warn(warning)


def _say_held_up(job: int) -> None:
    display.note(f"Waiting for job {job}. Use --no-wait to see what is there now.")


def reports(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the `App` as its first argument, and the option --json."""

    @click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
    @wraps(command)
    def with_app(*, as_json: bool, **options: Any) -> None:
        app = App(as_json=as_json)
        try:
            command(app, **options)
        except ArgumentError as error:
            raise _usage_error(error) from error
        except (NotFoundError, ConflictError) as error:
            if advice := _how_to_start(app.service, said=str(error)):
                raise type(error)(f"{error} {advice}") from error
            raise
        if advice := _how_to_start(app.service):
            display.warn(advice)

    return with_app


def _how_to_start(service: Service, said: str = "") -> str | None:
    service.close()  # which removes a new file in which nothing was stored
    if file := service.missing_file():
        start = "" if _FIRST_COMMAND in said else f" Start one with {_FIRST_COMMAND}."
        return (
            f"There is no library at {file}.{start} "
            "If yours is elsewhere, point KBQ_DATABASE_URL to it."
        )
    return None


def _usage_error(error: ArgumentError) -> click.UsageError:
    for param in click.get_current_context().command.params:
        if isinstance(param, click.Argument) and param.name == error.option:
            return click.BadParameter(error.cause, param_hint=param.human_readable_name)
    return click.UsageError(display.printable(display.as_flags(str(error))))


class _Checked(click.ParamType[Any]):
    """A value of another type that then has to pass one of the service's checks."""

    def __init__(self, name: str, base: click.ParamType[Any], check: Callable[[Any], Any]) -> None:
        self.name = name
        self._base = base
        self._check = check

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._check(self._base.convert(value, param, ctx))
        except ArgumentError as error:
            self.fail(error.cause, param, ctx)


def pairs(_: click.Context, param: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    """Parse an option that is repeated with NAME=VALUE."""
    split = [clean(value).partition("=") for value in values]
    if not all(name and value for name, _, value in split):
        raise click.BadParameter(f"write it as {param.metavar}.")
    return {name.strip(): value.strip() for name, _, value in split}


NAME = _Checked("name", click.STRING, arguments.clean_name)
NUMBER = _Checked("integer", click.IntRange(0, arguments.MAX_NUMBER), int)
PRECISION = _Checked("precision", click.FLOAT, arguments.check_precision)
MOMENT = _Checked("date", click.STRING, arguments.as_moment)
_ENCODING = _Checked("name", click.STRING, arguments.check_encoding)

scheme_option = click.option("--scheme", type=NAME, help="Needed if there are several schemes.")
model_option = click.option("--model", type=NUMBER, metavar="ID", help="Default: the active model.")
collection_option = click.option("--collection", type=NAME, help="Default: all papers.")
recall_option = click.option(
    "--recall",
    type=float,
    metavar="R",
    help="Review a paper unless its sure tags should cover this share of its subjects. "
    "It lasts until it is set to 0.",
)
limit_option = click.option(
    "--limit", type=NUMBER, metavar="N", default=20, show_default=True, help="0 lists all."
)
encoding_option = click.option(
    "--encoding", metavar="NAME", type=_ENCODING, help="Default: by content."
)
yes_option = click.option("--yes", is_flag=True, help="Do not ask.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Only say what would go.")
wait_option = click.option("--wait", is_flag=True, help="With workers, wait for the job to end.")
no_wait_option = click.option(
    "--no-wait", is_flag=True, help="Do not wait for the jobs that workers have yet to finish."
)


class CategoryNames:
    """Shows category ids with their names, which it looks up in one go."""

    def __init__(
        self,
        app: App,
        scheme: str | None,
        *groups: Iterable[str],
        known: Mapping[str, str] | None = None,
    ) -> None:
        ids = {category for group in groups for category in group}
        self._names = app.service.categories.names(ids, scheme=scheme) if ids else {}
        self._names |= known or {}

    def of(self, category: str) -> str:
        name = self._names.get(category, category)
        return category if name == category else f"{category} ({name})"

    def listed(self, categories: Sequence[str], most: int | None = None) -> str:
        return display.some_of(list(map(self.of, categories[:most])), len(categories))


def confirm_and_delete(
    app: App, request: Callable[..., DeletionSummary], *, yes: bool, dry_run: bool
) -> None:
    """Say what goes, then ask on a terminal. A script has to give --yes."""

    def confirm(deletion: DeletionSummary) -> bool:
        display.note(deletion.summary)
        for warning in deletion.warnings:
            display.warn(warning)
        if not yes and not display.can_ask():
            raise click.UsageError("Nothing was deleted. Add --yes to go on.")
        return yes or click.confirm("Delete?", err=True)

    deletion = request(dry_run=dry_run, confirm=confirm)
    if dry_run or app.as_json:
        app.show(
            deletion, lambda planned: display.say(f"{planned.summary} Nothing was deleted yet.")
        )
    else:
        display.say("Deleted.")
