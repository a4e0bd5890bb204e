"""kbq tags a digital library's papers with subject categories.

The names below are its Python API. Every module inside the package is internal.
"""

import importlib
from typing import TYPE_CHECKING, Any

from kbq.errors import BadInputError, ConflictError, KbqError, NotFoundError, UnavailableError

if TYPE_CHECKING:
    from kbq.estimator import HybridTagger
    from kbq.library import Library

__all__ = [
    "BadInputError",
    "ConflictError",
    "HybridTagger",
    "KbqError",
    "Library",
    "NotFoundError",
    "UnavailableError",
]

# Imported on demand, so that `kbq --help` stays quick.
_MODULES = {"HybridTagger": "kbq.estimator", "Library": "kbq.library"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'kbq' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name]), name)
