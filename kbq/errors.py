"""Failures that a user can act on. Each message says what, where and what to do.

Below the CLI, an error or a warning names an option as a keyword in backticks: `overrule=`, or
`rejects=FILE`. Python and HTTP show it so, and the CLI spells it as a flag. Only a whole command
to be typed, from "kbq" on and in backticks, has flags in it.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches


class KbqError(Exception):
    """Shown as one line, without a traceback."""


class NotFoundError(KbqError):
    """The library has nothing of that name or id."""


class ConflictError(KbqError):
    """The request is sound, but the library's present state does not allow it."""


class BadInputError(KbqError):
    """The request, or a file that it names, has to be mended."""


class ArgumentError(BadInputError):
    """The arguments are wrong in any library. The CLI exits with status 2."""

    def __init__(self, cause: str, option: str | None = None) -> None:
        super().__init__(f"Invalid value for `{option}=`: {cause}" if option else cause)
        self.cause = cause
        self.option = option


class InputError(BadInputError):
    """A file, or a part of one, cannot be read. `naming_errors` adds the file's name."""


class UnavailableError(KbqError):
    """A server is out of reach. The same request may succeed later."""


@contextmanager
def naming_errors(file: str) -> Iterator[None]:
    """Put a file's name before whatever goes wrong in reading or writing it."""
    try:
        yield
    except InputError as error:
        separator = ", " if str(error).startswith("line ") else ": "
        raise BadInputError(f"{file}{separator}{error}") from error
    except BrokenPipeError:
        raise
    except OSError as error:
        raise BadInputError(f"{file}: {error.strerror or error}.") from error


def closest(name: str, candidates: Iterable[str]) -> str:
    """Return a sentence that names the likeliest intended candidate, or nothing."""
    by_key = {candidate.casefold(): candidate for candidate in candidates}
    matches = get_close_matches(name.casefold(), by_key, n=1)
    return f" Closest: {by_key[matches[0]]}." if matches else ""


def check_choices(noun: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise ArgumentError(f'Unknown {noun} "{name}". Choose from: {", ".join(known)}.')


def first_few(texts: Sequence[str], most: int = 5) -> str:
    """Joins them by commas, and ends in an ellipsis if there are more."""
    return ", ".join([*texts[:most], "..."] if len(texts) > most else texts)


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
