"""A real kbq server on loopback, over a test's library."""

import threading
from contextlib import ExitStack, closing, contextmanager

import httpx

from kbq.http.options import Options
from kbq.http.server import Server, service_for
from kbq.settings import Settings
from tests.support.servers import eventually


class Site:
    def __init__(self, server, service, stack):
        self.url, self.app, self.service = server.url, server.app, service
        self._stack = stack
        self._tokens = {}

    def token(self, role, name=None):
        """Of a user who is added on first use, and named after the role unless given a name."""
        name = name or role
        if name not in self._tokens:
            self._tokens[name] = self.service.users.add(name, role=role).token
        return self._tokens[name]

    def client(self, role=None, name=None, **headers):
        """With a user's token, or with none."""
        if role:
            headers["Authorization"] = f"Bearer {self.token(role, name)}"
        client = httpx.Client(
            base_url=self.url, headers=headers, timeout=60, trust_env=False, verify=False
        )  # plain HTTP, so loading certificates would only take time
        return self._stack.enter_context(client)


@contextmanager
def serving(library, **options):
    """In a thread of this process. `options` are those of `kbq.http.options.Options`."""
    with closing(service_for(Settings.from_environment(library.environment))) as service:
        server = Server(service, Options(port=0, **options))
        thread = threading.Thread(target=server.run, args=[[server.socket]], daemon=True)
        thread.start()
        try:
            eventually(lambda: server.started or not thread.is_alive())
            assert server.started
            with ExitStack() as stack:
                yield Site(server, service, stack)
        finally:
            server.should_exit = True
            thread.join()
