"""Puts the routes and the guard together, listens, and serves until stopped."""

import ctypes
import logging
import signal
import socket
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, nullcontext, suppress
from functools import partial
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI
from prometheus_client import CollectorRegistry
from starlette.types import ASGIApp, Receive, Scope, Send

from kbq import gathering
from kbq.errors import KbqError, UnavailableError
from kbq.http import annif, api, description, monitoring, pages, problems
from kbq.http.access import FailedSignIns
from kbq.http.guard import Guard
from kbq.http.options import MAX_BODY_BYTES, Options
from kbq.locations import worker_module
from kbq.service import Service
from kbq.service.backend import Listener
from kbq.settings import Settings

log = logging.getLogger(__name__)

_GRACE_SECONDS = 10
# Longer than clients and proxies keep a connection, or one could close under their next request.
_KEEP_ALIVE_SECONDS = 75
_SECONDS_BETWEEN_CHORES = 2
_SECONDS_AFTER_FAILURE = 60
_SECONDS_BETWEEN_TRIMS = 20
_M_ARENA_MAX = -8  # the number of heaps, to `mallopt`


class Server(uvicorn.Server):
    """The server has its port from the start, so a client may connect before `run` is called."""

    def __init__(self, service: Service, options: Options) -> None:
        self.app = create_app(service, options)
        self.socket = _listen(options)
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(options.host, options.host)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.socket.getsockname()[1]}"
        config = uvicorn.Config(
            self.app,
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,  # the guard reads them
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        super().__init__(config)


def service_for(settings: Settings) -> Service:
    return Service(settings, Listener(note=log.info, warn=log.warning), in_background=True)


def run(settings: Settings, options: Options, on_ready: Callable[[str], None]) -> None:
    """Serve until SIGTERM or Ctrl-C."""
    _call_glibc("mallopt", _M_ARENA_MAX, 1)
    with closing(service_for(settings)) as service, suppress(KeyboardInterrupt):
        service.connect()
        server = Server(service, options)
        worker_module("logs").log_to_stderr()
        if not service.users.listing():
            log.warning("There are no users yet. Add one with `kbq users add NAME --role admin`.")
        # Uvicorn raises the signal again once it has stopped, which would skip the cleaning up.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        on_ready(server.url)
        server.run([server.socket])


def _listen(options: Options) -> socket.socket:
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    try:
        listener = socket.create_server((options.host, options.port), family=family)
    except (OSError, TypeError) as error:
        raise KbqError(
            f"Cannot listen on {options.host}, port {options.port}: {error}. "
            "Choose another `host=` or `port=`."
        ) from error
    # Connections inherit this. Without it, each answer on a kept connection waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def create_app(service: Service, options: Options) -> FastAPI:
    app = FastAPI(
        title="kbq",
        version=version("kbq"),
        openapi_url=None,  # which also leaves out the pages that load scripts from elsewhere
        lifespan=_upkeep,
        generate_unique_id_function=lambda route: route.name,
        telemetry={"auto_configure": False},
        form_limits={"max_files": 0, "max_part_size": MAX_BODY_BYTES},
    )
    app.state.service = service
    app.state.options = options
    app.state.failed_sign_ins = FailedSignIns()
    app.state.metrics = CollectorRegistry()
    problems.install(app, pages.error_page)
    app.add_middleware(_counted)
    app.add_middleware(Guard, options)
    app.add_middleware(monitoring.Observer, app.state.metrics)
    for part in (annif, api, monitoring, description, pages):
        app.include_router(part.router)
    return app


def _counted(app: ASGIApp) -> ASGIApp:
    async def counting(scope: Scope, receive: Receive, send: Send) -> None:
        with gathering.answering() if scope["type"] == "http" else nullcontext():
            await app(scope, receive, send)

    return counting


@asynccontextmanager
async def _upkeep(app: FastAPI) -> AsyncIterator[None]:
    """Do the chores that come between requests, for as long as the server runs."""
    stopped, service = threading.Event(), app.state.service
    for chore, seconds in (
        (service.suggestions.keep_warm, _SECONDS_BETWEEN_CHORES),
        (service.jobs.attend, _SECONDS_BETWEEN_CHORES),
        (partial(_call_glibc, "malloc_trim", 0), _SECONDS_BETWEEN_TRIMS),
    ):
        threading.Thread(target=_repeat, args=(chore, seconds, stopped), daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def _call_glibc(function: str, *arguments: int) -> None:
    """Left to itself, glibc keeps the memory of old models and batches in each thread's heap."""
    if sys.platform == "linux" and (found := getattr(ctypes.CDLL(None), function, None)):
        found(*arguments)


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
