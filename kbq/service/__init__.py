"""Everything that a user can do, once. The CLI, `kbq.Library` and a server are doors onto it.

Its methods take typed arguments, own their transactions, answer with `kbq.results` and raise the
kinds of error in `kbq.errors`. They print nothing, and one `Service` may serve many threads.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from kbq.service.backend import Backend, Listener
from kbq.settings import Settings

if TYPE_CHECKING:
    from kbq.service.categories import Categories
    from kbq.service.counts import Counts
    from kbq.service.deleting import Deleting
    from kbq.service.ingest import Ingest
    from kbq.service.jobs import Jobs
    from kbq.service.knowledge import Knowledge
    from kbq.service.models import Models
    from kbq.service.operations import Operations
    from kbq.service.papers import Papers
    from kbq.service.review import Reviews
    from kbq.service.schedules import Schedules
    from kbq.service.suggestions import Suggesting
    from kbq.service.tags import Tags
    from kbq.service.training import Training
    from kbq.service.users import Users


class Service:
    """An area is imported when it is first used, since most of them bring NumPy."""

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
        """Where the requests so far have looked for a library, if they found and left none."""
        return self._backend.missing_file()

    def close(self) -> None:
        self._backend.close()

    @property
    def categories(self) -> "Categories":
        from kbq.service.categories import Categories

        return Categories(self._backend)

    @property
    def knowledge(self) -> "Knowledge":
        from kbq.service.knowledge import Knowledge

        return Knowledge(self._backend)

    @property
    def ingest(self) -> "Ingest":
        from kbq.service.ingest import Ingest

        return Ingest(self._backend)

    @property
    def papers(self) -> "Papers":
        from kbq.service.papers import Papers

        return Papers(self._backend)

    @property
    def training(self) -> "Training":
        from kbq.service.training import Training

        return Training(self._backend)

    @property
    def models(self) -> "Models":
        from kbq.service.models import Models

        return Models(self._backend)

    @property
    def tags(self) -> "Tags":
        from kbq.service.tags import Tags

        return Tags(self._backend)

    @property
    def suggestions(self) -> "Suggesting":
        from kbq.service.suggestions import Suggesting

        return Suggesting(self._backend)

    @property
    def review(self) -> "Reviews":
        from kbq.service.review import Reviews

        return Reviews(self._backend)

    @property
    def counts(self) -> "Counts":
        from kbq.service.counts import Counts

        return Counts(self._backend)

    @property
    def deleting(self) -> "Deleting":
        from kbq.service.deleting import Deleting

        return Deleting(self._backend)

    @property
    def jobs(self) -> "Jobs":
        from kbq.service.jobs import Jobs

        return Jobs(self._backend)

    @property
    def schedules(self) -> "Schedules":
        from kbq.service.schedules import Schedules

        return Schedules(self._backend)

    @property
    def operations(self) -> "Operations":
        from kbq.service.operations import Operations

        return Operations(self._backend)

    @property
    def users(self) -> "Users":
        from kbq.service.users import Users

        return Users(self._backend)
