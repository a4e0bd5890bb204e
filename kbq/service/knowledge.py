"""Knowledge bases, and the categories' links to their entities."""

from collections.abc import Sequence
from pathlib import Path

from kbq.catalog import knowledge_bases
from kbq.catalog.schemes.scheme import choose_scheme
from kbq.errors import check_choices
from kbq.knowledge import FETCHABLE
from kbq.records import SOURCES
from kbq.results.categories import KnowledgeLoad, SchemeLinks
from kbq.service.arguments import Name, Names, checked
from kbq.service.backend import Area

FETCHABLE_SOURCES = tuple(FETCHABLE)


class KnowledgeBases(Area):
    @checked
    def load(
        self, source: str, paths: Sequence[Path], *, all: bool = False, language: Name | None = None
    ) -> KnowledgeLoad:
        """Unless `all` is set, only the entities that a category could link to are kept."""
        check_choices("knowledge base", [source], SOURCES)
        return knowledge_bases.load(self._db, source, paths, everything=all, language=language)

    @checked
    def fetch(
        self,
        source: str,
        *,
        scheme: Name | None = None,
        url: str | None = None,
        contact: Name | None = None,
        language: Name | None = None,
        timeout: float = 30,
    ) -> KnowledgeLoad:
        check_choices("knowledge base", [source], FETCHABLE)
        if not (contact or url):
            self._backend.listener.warn(
                "Wikimedia slows down clients that do not say who they are. Use `contact=`."
            )
        return knowledge_bases.fetch(
            self._db, source, scheme, url=url, contact=contact, language=language, timeout=timeout
        )

    @checked
    def link(self, *, scheme: Name | None = None) -> SchemeLinks:
        """Link the categories to the stored entities again. Pins stay."""
        with self._db.write() as tx:
            knowledge_bases.relink(tx, choose_scheme(tx, scheme))
            return knowledge_bases.show_links(tx, scheme)

    @checked
    def pin(
        self, category: Name, source: str, entities: Names | None, *, scheme: Name | None = None
    ) -> SchemeLinks:
        """An empty list links it to nothing. None leaves it to the scheme's file and the linker."""
        check_choices("knowledge base", [source], SOURCES)
        with self._db.write() as tx:
            return knowledge_bases.pin(tx, scheme, category, source, entities)

    @checked
    def show(self, category: Name | None = None, *, scheme: Name | None = None) -> SchemeLinks:
        with self._db.read() as tx:
            return knowledge_bases.show_links(tx, scheme, category)
