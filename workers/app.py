"""The Celery app, shared by workers and by the commands that publish step ids through it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qs, urlsplit

from celery import Celery
from kombu.exceptions import KombuError
from redis import RedisError

from kbq.errors import KbqError, UnavailableError
from kbq.jobs.contract import DEFAULT_QUEUE
from kbq.settings import Settings, hide_passwords

RUN_STEP = "kbq.run_step"
_TRUST = "To trust your own authority, add ?ssl_ca_certs=FILE to KBQ_BROKER_URL."


class _App(Celery):  # type: ignore[misc]
    """Celery would let another program's CELERY_BROKER_URL outrank kbq's own setting."""

    own_url = ""

    def connection_for_read(self, url: str | None = None, **options: Any) -> Any:
        return super().connection_for_read(self.own_url, **options)

    def connection_for_write(self, url: str | None = None, **options: Any) -> Any:
        return super().connection_for_write(self.own_url, **options)


def _verifying(url: str) -> str:
    """Kombu checks no certificate unless the URL says so."""
    parts = urlsplit(url)
    given = parse_qs(parts.query)
    if parts.scheme != "rediss" or "ssl_cert_reqs" in given:
        return url
    name = [] if "ssl_check_hostname" in given else ["ssl_check_hostname=true"]
    query = "&".join(filter(None, [parts.query, "ssl_cert_reqs=required", *name]))
    return parts._replace(query=query).geturl()


def create_app(settings: Settings, *, publishing: bool = False) -> Celery:
    url = _verifying(settings.broker_url or "")
    app = _App("kbq", broker=url, backend="disabled", set_as_current=not publishing)
    app.own_url = url
    app.conf.update(
        accept_content=["json"],
        task_serializer="json",
        task_default_queue=DEFAULT_QUEUE,
        task_ignore_result=True,
        # Leases in SQL recover a lost step, so a message is acknowledged when it is taken.
        task_acks_late=False,
        # A hung step would keep renewing its lease.
        task_time_limit=settings.step_limit_seconds,
        worker_prefetch_multiplier=1,
        # A message that a busy worker held back could wait for hours behind a training step.
        worker_disable_prefetch=True,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        # Without a timeout, a connection whose other end has vanished is waited on for ever.
        broker_transport_options={"global_keyprefix": "kbq:", "socket_timeout": 30},
    )
    if publishing:
        # With the defaults, a broker that does not answer holds the caller for minutes.
        app.conf.task_publish_retry = False
        app.conf.broker_transport_options |= {
            "max_retries": 0,
            "socket_timeout": 1.5,
            "socket_connect_timeout": 1.5,
        }
    return app


class CeleryBroker:
    def __init__(self, settings: Settings) -> None:
        self._app = create_app(settings, publishing=True)
        self._shown_url = hide_passwords(settings.broker_url or "")
        with self._connection():  # it connects only when used, so this checks just the options
            pass

    def length(self, queue: str) -> int:
        with self._connection() as connection:
            return int(connection.default_channel.queue_declare(queue).message_count)

    def publish(self, queue: str, step_ids: Sequence[int]) -> None:
        with self._connection() as connection:
            for step_id in step_ids:
                self._app.send_task(RUN_STEP, [step_id], queue=queue, connection=connection)

    @contextmanager
    def _connection(self) -> Iterator[Any]:
        """Open a new connection each time, so that threads and forked children share none."""
        try:
            with self._app.connection_for_write() as connection:
                yield connection
        except (KombuError, RedisError, OSError) as error:
            cause = hide_passwords(str(error)).partition("\n")[0].rstrip(".")
            advice = (
                _TRUST if "CERTIFICATE" in cause else "Check KBQ_BROKER_URL and that Redis is up."
            )
            raise UnavailableError(
                f"Cannot use the broker {self._shown_url}: {cause}. {advice}"
            ) from error
        except (TypeError, ValueError) as error:
            raise KbqError(
                f"KBQ_BROKER_URL has an option that cannot be used ({hide_passwords(str(error))})."
            ) from error
