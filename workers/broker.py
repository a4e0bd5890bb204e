"""Publishes step ids through Celery."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from kombu.exceptions import KombuError
from redis import RedisError

from kbq.errors import KbqError, UnavailableError
from kbq.settings import Settings, hide_passwords

from .app import RUN_STEP, create_app

_TRUST = "To trust your own authority, add ?ssl_ca_certs=FILE to KBQ_BROKER_URL."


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
        """A new one each time, so that threads and forked children share none."""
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
