"""The server's log. Its format hides passwords and tokens."""

import logging

log = logging.getLogger("kbq.http")
