"""Gives a file that came as a stream to the readers, which take paths."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from kbq.errors import BadInputError
from kbq.text import clean

_NAME_BYTES = 120


@contextmanager
def as_file(name: str, stream: IO[bytes]) -> Iterator[Path]:
    """Yields a private copy under the last part of its name. Errors name that part alone."""
    last = clean(re.split(r"[/\\]", name)[-1]).encode()[-_NAME_BYTES:].decode(errors="ignore")
    with tempfile.TemporaryDirectory() as scratch:
        # A single document's identity has the name of its folder.
        path = Path(scratch, "uploads", last.lstrip(". ") or "file")
        path.parent.mkdir()
        with path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        try:
            yield path
        except BadInputError as error:
            raise BadInputError(str(error).replace(f"{path.parent}/", "")) from error
