"""What a test needs of the machine."""

import os

import pytest


def need(present, what):
    """Skip where something is missing, except in CI, which installs it."""
    if not present:
        (pytest.fail if os.environ.get("KBQ_TESTS_NEED_SERVICES") else pytest.skip)(f"needs {what}")
