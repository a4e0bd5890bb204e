"""Listens, and serves until stopped."""

import signal
import socket
from collections.abc import Callable
from contextlib import closing, suppress

import uvicorn

from kbq.errors import KbqError
from kbq.http.app import create_app
from kbq.http.logs import log
from kbq.http.options import Options
from kbq.locations import worker_module
from kbq.service import Service
from kbq.service.backend import Listener
from kbq.settings import Settings

_GRACE_SECONDS = 10
# Longer than clients and proxies keep a connection, or one could close under their next request.
_KEEP_ALIVE_SECONDS = 75


class Server(uvicorn.Server):
    """It has its port from the start, so a client may connect before `run` is called."""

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
    """Until SIGTERM or Ctrl-C."""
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
