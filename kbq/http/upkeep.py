"""What a server does between requests."""

import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from fastapi import FastAPI

from kbq.errors import KbqError, UnavailableError
from kbq.http.logs import log

_SECONDS = 2
_SECONDS_AFTER_FAILURE = 60


@asynccontextmanager
async def upkeep(app: FastAPI) -> AsyncIterator[None]:
    stopped, service = threading.Event(), app.state.service
    for chore in (service.suggestions.keep_warm, service.jobs.attend):
        threading.Thread(target=_repeat, args=(chore, stopped), daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def _repeat(chore: Callable[[], None], stopped: threading.Event) -> None:
    pause = 0
    while not stopped.wait(pause):
        pause = _SECONDS
        try:
            chore()
        except UnavailableError:
            continue  # requests and /health report it
        except Exception as error:
            log.error(str(error), exc_info=not isinstance(error, KbqError))
            pause = _SECONDS_AFTER_FAILURE
