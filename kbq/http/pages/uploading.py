"""Takes a form with a file, and only from somebody who is known to have the right to send it."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import IO, Annotated

from fastapi import Depends, HTTPException, Request
from starlette.datastructures import UploadFile

_MOST_FIELDS = 20


@dataclass(frozen=True)
class SentFile:
    name: str
    content: IO[bytes]
    fields: dict[str, str]  # the form's others, unless they are empty


async def _receive(request: Request) -> AsyncIterator[SentFile]:
    async with request.form(max_files=1, max_fields=_MOST_FIELDS) as form:
        file = form.get("file")
        if not (isinstance(file, UploadFile) and file.filename):
            raise HTTPException(400, "Choose a file first.")
        texts = ((name, value.strip()) for name, value in form.items() if isinstance(value, str))
        yield SentFile(file.filename, file.file, {name: text for name, text in texts if text})


# A route names this after its page, which checks the user. FastAPI's own `File` would come first.
Sent = Annotated[SentFile, Depends(_receive)]
