"""Dumps and APIs to entities, and entities to categories. A source is a module, listed here."""

import importlib
from collections.abc import Iterator
from pathlib import Path

from kbq.knowledge.entities import Wanted
from kbq.records import Entity

FETCHABLE = ("wikipedia", "wikidata")


def read(source: str, path: Path, wanted: Wanted) -> Iterator[Entity]:
    """Each of `records.SOURCES` has a module of its name, with a function like this one."""
    entities: Iterator[Entity] = importlib.import_module(f"{__name__}.{source}").read(path, wanted)
    return entities
