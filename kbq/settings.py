"""Settings from the environment, and URLs that are safe to show."""

import gc
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from kbq.errors import KbqError

_PASSWORDS = re.compile(r"(://[^:/@\s]*:)\S*(?=@)|(password=)[^&\s]*", re.IGNORECASE)
_TOKENS = re.compile(r"kbq_[0-9a-f]{40,}")
_OBJECTS_PER_COLLECTION = 50_000
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@dataclass(frozen=True)
class Settings:
    database_url: str = field(default="sqlite:///kbq.db", repr=False)
    broker_url: str | None = field(default=None, repr=False)
    lease_seconds: float = 45
    step_limit_seconds: float = 6 * 3600
    processes: int = 1  # for an embedded job

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> "Settings":
        database = environment.get("KBQ_DATABASE_URL", "").strip() or cls.database_url
        broker = environment.get("KBQ_BROKER_URL", "").strip() or None
        if "://" not in database and not re.search("[@=]", database):
            database = f"sqlite:///{database}"
        if not database.startswith("sqlite"):
            _check_url("KBQ_DATABASE_URL", database, ("postgresql", "postgres"))
        if broker:
            _check_url("KBQ_BROKER_URL", broker, ("redis", "rediss"))
            parts = urlsplit(broker)
            if "+" not in parts.scheme and not re.fullmatch("/?[0-9]*", parts.path):
                raise KbqError("KBQ_BROKER_URL must end in a database's number, such as /0.")
        return cls(
            database,
            broker,
            _number(environment, "KBQ_LEASE_SECONDS", cls.lease_seconds),
            _number(environment, "KBQ_STEP_LIMIT_SECONDS", cls.step_limit_seconds),
            int(_number(environment, "KBQ_PROCESSES", _cores())),
        )


def hide_passwords(text: str) -> str:
    """Mask the passwords in URLs, and users' tokens."""
    return _TOKENS.sub("kbq_***", _PASSWORDS.sub(r"\1\2***", text))


def use_one_thread() -> None:
    """Call before NumPy is imported.

    kbq runs one process per core, where more threads only contend, and a sum split over a
    host's cores would make a model depend on the host.
    """
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, "1"))


def collect_garbage_seldom() -> None:
    """Call as a process starts. Imports and batches make many objects, and few are garbage."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION)


def _check_url(variable: str, url: str, schemes: tuple[str, ...]) -> None:
    # The URL is never quoted here: in a malformed one, there is no telling where the password is.
    if url.partition("://")[0].partition("+")[0] not in schemes:
        raise KbqError(f"{variable} must look like {schemes[0]}://user:password@host:port/name.")
    try:
        parts = urlsplit(url)
        sound = parts.port != 0 and url.count("@") == parts.netloc.count("@") <= 1
    except ValueError:
        sound = False
    if not sound or re.search(r"\s", url):
        raise KbqError(
            f"{variable} is not a valid URL. Check its port, and percent-encode any "
            "@ / ? # [ ] or space in its password."
        )


def _number(environment: Mapping[str, str], variable: str, default: float) -> float:
    text = environment.get(variable, "").strip()
    if not text:
        return default
    if not re.fullmatch(r"[0-9]{1,7}(\.[0-9]+)?", text) or float(text) < 1:
        raise KbqError(f'{variable} must be a number, 1 or more, not "{text}".')
    return float(text)


def _cores() -> int:
    allowed = getattr(os, "sched_getaffinity", None)  # Linux only
    return len(allowed(0)) if allowed else os.cpu_count() or 1
