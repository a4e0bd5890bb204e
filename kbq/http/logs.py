"""The server's log, which holds no token."""

import logging
import re

from kbq.settings import hide_passwords

log = logging.getLogger("kbq.http")

_SECRET = re.compile(r"kbq_[0-9a-f]{40,}")


def hide_secrets(text: str) -> str:
    return _SECRET.sub("kbq_***", hide_passwords(text))
