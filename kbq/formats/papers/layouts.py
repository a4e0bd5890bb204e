"""How the columns of one table, or the keys of one object, become a record's fields."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import chain
from typing import Any

from kbq.formats.papers import headers
from kbq.formats.papers.dialects import Dialect
from kbq.formats.papers.fields import FIELDS, to_record
from kbq.formats.papers.paths import Finder, among, key_of
from kbq.formats.papers.versions import marked
from kbq.formats.tables.rows import Row, column_key
from kbq.records import PLAIN_NAMESPACE, Json, Record, Rejection, stable_id
from kbq.text import clean

# What a system lists for these is all that it has: "ID" in Web of Science, for one, is no id.
_EXCLUSIVE = ("id", "keywords", "categories")
_WORDED = ("title", "abstract", "subtitle", "other_titles", "other_abstracts")
# In kbq's own files, these columns may hold a model's tags.
_KBQS_OWN_WORD = ("categories", "tags", "subjects")
_KBQS_OWN_FILES = (
    ("categories", "status", "model"),
    ("categories", "status", "reason"),
    ("categories", "status", "labels", "tags"),
    ("categories", "names", "score"),
    ("categories", "ranking"),
)
_UNKNOWN = Dialect("", {}, namespace="table", local_id=True, separator=r"[|;\n]")


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...]
    dialect: Dialect
    own: dict[str, int] | None  # each field's place, if kbq's own names are all that is read
    languages: tuple[str | None, ...]  # of each column

    def columns(self) -> dict[str, list[str]]:
        """Return the names that each field is read from."""
        by_key = defaultdict(list)
        for name in self.names:
            by_key[key_of(name)].append(clean(name))
        fields = self.dialect.fields
        found = {field: [n for key in fields[field] for n in by_key[key]] for field in fields}
        for other in ("title", "abstract"):
            found[other] = found.get(other, []) + found.pop(f"other_{other}s", [])
        found["authors"] = found.get("authors", []) + found.pop("corporate_authors", [])
        shown = (*FIELDS, "subtitle", "contents")
        return {field: list(dict.fromkeys(found[field])) for field in shown if found.get(field)}

    def unread(self) -> dict[int, str]:
        """Return the places of the columns that look like a field and are none, with that field."""
        return {at: field for at in self._spare() if (field := headers.lookalike(self.names[at]))}

    def unknown(self) -> list[int]:
        """Return the places of the unread columns whose names tell nothing."""
        return [at for at in self._spare() if headers.is_unknown(self.names[at])]

    def _spare(self) -> list[int]:
        read = {*self.dialect.never, *chain.from_iterable(self.dialect.fields.values())}
        return [at for at, name in enumerate(self.names) if key_of(name) not in read]

    def record(
        self,
        line: int,
        cells: Sequence[Any],
        text: str,
        origin: Json | None = None,
        *,
        needs_text: bool = True,
    ) -> Record | Rejection:
        """A cell is text, or any JSON value."""
        if self.own is not None:
            own = {field: cells[at] for field, at in self.own.items() if at < len(cells)}
            return to_record(Row(line, own, text))
        values: defaultdict[str, list[Any]] = defaultdict(list)
        for name, language, cell in zip(self.names, self.languages, cells, strict=False):
            for value in cell if isinstance(cell, list) else [cell]:
                values[key_of(name)].append(
                    marked(value, language) if isinstance(value, str) else value
                )
        find = among(values)
        record = self.dialect.record(line, find, text, origin, needs_text=needs_text)
        return with_former_id(record, find)


class Columns:
    """Lays out names by the user's mapping, by the system that wrote them, and by custom."""

    def __init__(self, mapping: Mapping[str, str | Sequence[str]]) -> None:
        self.mapping = {f: [to] if isinstance(to, str) else list(to) for f, to in mapping.items()}
        self._mapped = {key_of(name): f for f, names in self.mapping.items() for name in names}
        self._layout = lru_cache(maxsize=500)(self._new_layout)
        self._systems: dict[tuple[str, str], Dialect] = {}

    def fit(self, names: Sequence[str]) -> int:
        """Count the fields that these names give as a header: none without a title or a text."""
        fields = {meaning.field for name in names for meaning in headers.meanings(name)[:1]}
        fields |= {self._mapped[key] for key in map(key_of, names) if key in self._mapped}
        has_text = fields & {"title", "abstract", "full_text"} or "text" in map(key_of, names)
        return len(fields) if has_text else 0

    def layout(self, names: Sequence[str], system: Dialect | None = None) -> Layout:
        known = system or _UNKNOWN
        self._systems[known.kind, known.name] = known
        return self._layout(tuple(names), (known.kind, known.name))

    def _new_layout(self, names: tuple[str, ...], system_key: tuple[str, str]) -> Layout:
        system, keys = self._systems[system_key], list(dict.fromkeys(map(key_of, names)))
        if _is_from_kbq(keys):
            system = replace(system, never=[*system.never, *_KBQS_OWN_WORD])
        free = [key for key in keys if key not in self._mapped and key not in system.never]
        fields = {
            field: [key for pattern in patterns for key in free if fnmatchcase(key, pattern)]
            for field, patterns in system.fields.items()
        }
        taken = {key for columns in fields.values() for key in columns}
        for field, found in _by_custom([key for key in free if key not in taken]).items():
            if field not in _EXCLUSIVE or field not in system.fields:
                fields[field] = fields.get(field, []) + found
        for field in self.mapping.keys() & ("title", "abstract"):
            fields.pop(f"other_{field}s", None)
        fields |= {field: list(map(key_of, to)) for field, to in self.mapping.items()}
        fields = {
            field: list(dict.fromkeys(columns)) for field, columns in fields.items() if columns
        }
        worded = {key for field in _WORDED for key in fields.get(field, ())}
        languages = tuple(headers.language_of(n) if key_of(n) in worded else None for n in names)
        system = replace(system, fields=fields, has_own_categories="categories" in self.mapping)
        if system.name:
            return Layout(names, system, None, languages)
        return self._plain_layout(names, system, languages)

    def _plain_layout(
        self, names: tuple[str, ...], dialect: Dialect, languages: tuple[str | None, ...]
    ) -> Layout:
        keys, fields = list(map(column_key, names)), dialect.fields
        own = {
            key for f, columns in fields.items() for key in columns if headers.own_field(key) == f
        }
        dialect = replace(dialect, verbatim=frozenset({*own, *self._mapped}))
        if ids := [key for key in fields.get("id", ()) if key in dialect.verbatim]:
            dialect = replace(
                dialect, fields=fields | {"id": ids}, namespace=PLAIN_NAMESPACE, local_id=False
            )
        only_own = all(
            len(columns) == 1 and columns[0] in own for columns in dialect.fields.values()
        )
        if only_own and not any(languages) and own.issubset(keys):
            places = {field: keys.index(key) for field, (key,) in dialect.fields.items()}
            return Layout(names, dialect, places, languages)
        return Layout(names, dialect, None, languages)


def _is_from_kbq(keys: Sequence[str]) -> bool:
    """Tell whether these are the columns of one of kbq's own exports or lists."""
    return any(map(set(keys).issuperset, _KBQS_OWN_FILES))


def with_former_id(item: Record | Rejection, find: Finder) -> Record | Rejection:
    """An export of a system that kbq did not know was read by kbq's own names alone."""
    if isinstance(item, Rejection):
        return item
    own_id, title, abstract = (clean(next(iter(find(key)), "")) for key in FIELDS[:3])
    former = own_id or stable_id(title, abstract)
    if not (title or abstract) or (item.namespace, item.id) == (PLAIN_NAMESPACE, former):
        return item
    return replace(item, former_id=former)


def _by_custom(keys: Sequence[str]) -> dict[str, list[str]]:
    found: defaultdict[str, list[str]] = defaultdict(list)
    meant = [(meaning, key) for key in keys for meaning in headers.meanings(key)]
    for (field, _), key in sorted(meant, key=lambda pair: pair[0].rank):
        found[field].append(key)
    descriptions, terms = found.pop("descriptions", []), found.pop("terms", [])
    found["abstract"] = found["abstract"] or descriptions
    found["keywords"] += terms
    found["categories"] += terms
    for field in ("title", "abstract"):
        found[f"other_{field}s"] += [key for key in found[field][1:] if headers.language_of(key)]
    return found
