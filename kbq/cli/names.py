"""Category ids with their names beside them, in the scheme's language."""

from collections.abc import Iterable, Mapping, Sequence

from kbq.cli import display
from kbq.cli.app import App


class Names:
    """It looks up the given ids in one go."""

    def __init__(
        self,
        app: App,
        scheme: str | None,
        *groups: Iterable[str],
        known: Mapping[str, str] | None = None,
    ) -> None:
        ids = {one for group in groups for one in group}
        self._names = app.service.categories.names(ids, scheme=scheme) if ids else {}
        self._names |= known or {}

    def of(self, category: str) -> str:
        name = self._names.get(category, category)
        return category if name == category else f"{category} ({name})"

    def listed(self, categories: Sequence[str], most: int | None = None) -> str:
        return display.some_of(list(map(self.of, categories[:most])), len(categories))
