"""Everything that a user can do, once. The CLI, `kbq.Library` and a server are doors onto it.

Its methods take typed arguments, own their transactions, answer with `kbq.results` and raise the
kinds of error in `kbq.errors`. They print nothing, and one `Service` may serve many threads.
"""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING

from kbq.service.backend import Backend, Listener
from kbq.settings import Settings

if TYPE_CHECKING:
    from kbq.service.categories import Categories
    from kbq.service.connections import Connections
    from kbq.service.deleting import Deleting
    from kbq.service.doubts import Doubts
    from kbq.service.ingest import Ingest
    from kbq.service.jobs import Jobs
    from kbq.service.knowledge import KnowledgeBases
    from kbq.service.model_files import ModelFiles
    from kbq.service.models import Models
    from kbq.service.operations import Operations
    from kbq.service.papers import Papers
    from kbq.service.review import Reviews
    from kbq.service.schedules import Schedules
    from kbq.service.suggestions import Suggester
    from kbq.service.tags import Tags
    from kbq.service.training import Training
    from kbq.service.uploads import Uploads
    from kbq.service.users import Users


class Service:
    """Each area is a module of its name, imported when first used, since most bring NumPy."""

    categories: "Categories"
    connections: "Connections"
    deleting: "Deleting"
    doubts: "Doubts"
    ingest: "Ingest"
    jobs: "Jobs"
    knowledge: "KnowledgeBases"
    model_files: "ModelFiles"
    models: "Models"
    operations: "Operations"
    papers: "Papers"
    review: "Reviews"
    schedules: "Schedules"
    suggestions: "Suggester"
    tags: "Tags"
    training: "Training"
    uploads: "Uploads"
    users: "Users"

    def __init__(
        self, settings: Settings, listener: Listener | None = None, *, in_background: bool = False
    ) -> None:
        """`in_background` keeps jobs out of the caller's thread even where there is no broker."""
        self._backend = Backend(settings, listener or Listener(), in_background=in_background)

    def connect(self) -> None:
        """Fail now, and not at the first request, if the database cannot be used.

        A SQLite file is made if there is none. Otherwise that waits until something is stored.
        """
        self._backend.start()

    def missing_file(self) -> Path | None:
        """Give the file in which requests looked for a library, if they found and left none."""
        return self._backend.missing_file()

    def close(self) -> None:
        self._backend.close()

    if not TYPE_CHECKING:  # so that a misspelt area is still an error to mypy

        def __getattr__(self, name: str) -> object:
            if name not in Service.__annotations__:
                raise AttributeError(f"The service has no area {name!r}.")
            module = importlib.import_module(f"kbq.service.{name}")
            return getattr(module, Service.__annotations__[name])(self._backend)
