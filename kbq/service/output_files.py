"""Where data goes: a caller's stream, or a file that is replaced only when whole."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple, TypeAlias

from kbq.errors import naming_errors
from kbq.text import storable


class Stream(NamedTuple):
    """Such as standard output, or a reply over HTTP. It is left open."""

    name: str  # for messages
    file: IO[bytes]


Output: TypeAlias = Path | Stream


@contextmanager
def writing_to(output: Output, file_encoding: str = "utf-8") -> Iterator[IO[str]]:
    encoding = file_encoding if isinstance(output, Path) else "utf-8"
    with binary_output(output) as stream:
        text = io.TextIOWrapper(stream, encoding, newline="")
        try:
            yield text
        finally:
            text.detach()


@contextmanager
def binary_output(output: Output) -> Iterator[IO[bytes]]:
    with naming_errors(name_of(output)):
        if isinstance(output, Stream):
            yield output.file
        elif output.exists() and not output.is_file():  # a pipe or a device
            with output.open("wb") as stream:
                yield stream
        else:
            target = output.resolve()
            partial = target.with_name(f".{target.name}.partial")
            try:
                with partial.open("wb") as stream:
                    yield stream
                partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)


def name_of(output: Output) -> str:
    return storable(output.name if isinstance(output, Stream) else str(output))


def numbered(path: Path, number: int) -> Path:
    """tags.csv, tags-2.csv, tags-3.csv and so on."""
    return path if number == 1 else path.with_stem(f"{path.stem}-{number}")
