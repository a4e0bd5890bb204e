"""What a server does between requests."""

import ctypes
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from fastapi import FastAPI

from kbq.errors import KbqError, UnavailableError
from kbq.http.logs import log

_SECONDS = 2
_SECONDS_AFTER_FAILURE = 60
_SECONDS_BETWEEN_TRIMS = 20


@asynccontextmanager
async def upkeep(app: FastAPI) -> AsyncIterator[None]:
    stopped, service = threading.Event(), app.state.service
    for chore, seconds in (
        (service.suggestions.keep_warm, _SECONDS),
        (service.jobs.attend, _SECONDS),
        (_trim_memory, _SECONDS_BETWEEN_TRIMS),
    ):
        threading.Thread(target=_repeat, args=(chore, seconds, stopped), daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def _trim_memory() -> None:
    """Left to itself, glibc keeps the memory of a former model, in each thread's own heap."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _repeat(chore: Callable[[], None], seconds: int, stopped: threading.Event) -> None:
    pause = 0
    while not stopped.wait(pause):
        pause = seconds
        try:
            chore()
        except UnavailableError:
            continue  # requests and /health report it
        except Exception as error:
            log.error(str(error), exc_info=not isinstance(error, KbqError))
            pause = _SECONDS_AFTER_FAILURE
