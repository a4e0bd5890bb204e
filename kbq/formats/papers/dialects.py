"""Turns another system's fields into a record, as the files in systems/ say."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

from msgspec import structs

from kbq.formats import marc_vocabularies
from kbq.formats.papers import markup, stated_subjects
from kbq.formats.papers.fields import (
    SEPARATORS,
    bounded,
    doi_at_start,
    language_in,
    read_date,
    split,
    to_record,
)
from kbq.formats.papers.paths import Finder, key_of
from kbq.formats.papers.stated_subjects import Stated
from kbq.formats.papers.versions import as_catalogued, mark_of, marked, paired
from kbq.formats.tables.rows import Row
from kbq.records import CONTENTS_MARK, HANDLE, MAX_FULL_TEXT, Json, Record, Rejection, handle_in
from kbq.subjects import CATEGORIES, Giver, Subject, parts_of
from kbq.text import clean

_FIELDS = (
    *("id", "doi", "title", "subtitle", "other_titles", "abstract", "other_abstracts", "date"),
    *("language", "authors", "source", "publisher", "full_text", "keywords", "categories", "files"),
    *("corporate_authors", "contents", "deleted"),
)
_NO_TEXT = "there is a DOI, but no title and no abstract"
_OWN_NAMES = ("keywords", "keyword", "categories", "category")
_DUBLIN_CORE_SUBJECT = re.compile(r"\bdc(?:terms)?\.subject(?:\.([\w-]+))?")
_MOST_WORDINGS = 100  # titles or abstracts of one record, each of which may need the detector
_DOCUMENT = re.compile(r"(?:^|(?<=[;:]))[^;:]{1,1000}\.(?:pdf|txt)\b", re.I)


@dataclass(frozen=True)
class Dialect:
    name: str
    fields: dict[str, list[str]]
    kind: str = ""
    marks: list[list[str]] = field(default_factory=list)
    namespace: str = ""
    local_id: bool = False
    separator: str = ";"
    author_separator: str = SEPARATORS["authors"]
    abstract_in_parts: bool = False
    catalogued: bool = False
    markup: str = ""
    has_own_categories: bool = False  # its `categories` are those that the user has mapped
    # Of tables:
    unquoted: bool = False
    surplus_after: str = ""
    rows_continue: bool = False
    never: list[str] = field(default_factory=list)
    verbatim: frozenset[str] = frozenset()  # columns that are taken as kbq's own would be
    # Of XML:
    works: str = "."  # the path from a record's element to the works that it describes
    tags: dict[str, str] = field(default_factory=dict)  # other names of elements, in lower case
    # Of tagged lines:
    lines: dict[str, Any] = field(default_factory=dict)

    def mapped(self, mapping: Mapping[str, Sequence[str]]) -> "Dialect":
        as_path = str if self.kind == "xml" else key_of
        given = {name: list(map(as_path, columns)) for name, columns in mapping.items()}
        if not given:
            return self
        return replace(self, fields=self.fields | given, has_own_categories="categories" in given)

    def record(
        self,
        line: int,
        find: Finder,
        text: str,
        origin: Json | None = None,
        *,
        needs_text: bool = True,
    ) -> Record | Rejection:
        """A field without a value leaves a stored one as it is."""
        values = _Values(self, find)
        stated = next(filter(None, map(language_in, values.every("language"))), None)
        pair = as_catalogued if self.catalogued else paired
        wording = pair(values.titles(), *values.abstracts(), stated)
        fields: dict[str, object] = {
            "id": values.first("id"),
            "doi": next(filter(None, map(doi_at_start, values.every("doi"))), None),
            "title": wording.title,
            "abstract": wording.abstract,
            "date": values.date(),
            "language": wording.language,
            "authors": [*values.authors(), *values.bodies()] or None,
            "source": markup.name_text(values.first("source") or "", self.markup) or None,
            "publisher": markup.name_text(values.first("publisher") or "", self.markup) or None,
            "full_text": (values.first("full_text") or "")[: 2 * MAX_FULL_TEXT] or None,
            "keywords": values.keywords() or None,
        }
        # A DOI is a paper even so, and another source may bring its text.
        record = to_record(Row(line, fields, text), needs_text=needs_text and not fields["doi"])
        if isinstance(record, Rejection):
            return record
        files = (clean(name) for cell in values.every("files") for name in _DOCUMENT.findall(cell))
        handles = filter(None, map(handle_in, values.every("doi")))
        return replace(
            record,
            namespace=(self.namespace or self.name) if fields["id"] else record.namespace,
            local_id=self.local_id and bool(fields["id"]),
            origin=(record.origin or {}) | (origin or {}) or None,
            remark=record.remark if has_text(record) else _NO_TEXT,
            subjects=values.subjects(),
            versions=wording.versions,
            contents=values.contents() or None,
            files=tuple(files),
            links=tuple((HANDLE, handle) for handle in islice(handles, 1)),
        )


def has_text(record: Record) -> bool:
    return bool(record.title or record.abstract or record.full_text)


@lru_cache(maxsize=2000)
def _unnumbered(path: str) -> str:
    return re.sub(r"_?\d+", "", path)


@dataclass(slots=True)
class _Values:
    """One record's values, by field."""

    dialect: Dialect
    find: Finder

    def paths(self, name: str) -> Sequence[str]:
        return self.dialect.fields.get(name, ())

    def every(self, name: str) -> Iterable[str]:
        return chain.from_iterable(map(self.find, self.paths(name)))

    def first(self, name: str) -> str | None:
        return next(filter(None, map(clean, self.every(name))), None)

    def date(self) -> str | None:
        dates = [date for date in map(clean, self.every("date")) if date]
        return next((date for date in dates if read_date(date)[0]), dates[0] if dates else None)

    def titles(self) -> list[str]:
        titles = self._prose("title")
        for subtitle in self._prose("subtitle")[: len(titles)]:
            at = next(
                (n for n, title in enumerate(titles) if mark_of(title) == mark_of(subtitle)), 0
            )
            if subtitle.casefold() not in titles[at].casefold():
                titles[at] = marked(f"{titles[at]}: {subtitle}", mark_of(titles[at]))
        return list(dict.fromkeys(titles + self._prose("other_titles")))[:_MOST_WORDINGS]

    def abstracts(self) -> tuple[list[str], int]:
        """Give the abstracts, and the number of those at the start that are parts of one."""
        main = self._prose("abstract")
        if len(main) > _MOST_WORDINGS and self.dialect.abstract_in_parts:
            main = [" ".join(main)]
        every = list(dict.fromkeys(main + self._prose("other_abstracts")))[:_MOST_WORDINGS]
        return every, max(len(main), 1) if self.dialect.abstract_in_parts else 1

    def authors(self) -> list[str]:
        """Read the first path that has authors, and those that differ from it by a number."""
        for _, paths in groupby(self.paths("authors"), _unnumbered):
            cells = (markup.without_entities(name) for path in paths for name in self._names(path))
            names = (name for cell in cells for name in split(self.dialect.author_separator, cell))
            if found := [markup.name_text(name, self.dialect.markup) for name in names]:
                return found
        return []

    def bodies(self) -> list[str]:
        cells = map(markup.without_entities, self.every("corporate_authors"))
        names = (name for cell in cells for name in split(SEPARATORS["authors"], cell))
        return [markup.name_text(name, self.dialect.markup) for name in names]

    def contents(self) -> str:
        notes = (markup.plain_text(note, self.dialect.markup) for note in self.every("contents"))
        return bounded(CONTENTS_MARK.join(dict.fromkeys(filter(None, notes))))

    def _names(self, path: str) -> Iterable[str]:
        """A column of family names has the given names beside it."""
        beside = path.replace("family", "given").replace("_lname", "_fname")
        if beside == path:
            return self.find(path)
        family, given = list(self.find(path)), list(self.find(beside))
        return map("{}, {}".format, family, given) if len(family) == len(given) else family

    def keywords(self) -> list[str]:
        return [
            markup.bare_heading(term) if tidy else term
            for _, term, tidy in self._terms("keywords")
            if not isinstance(term, Stated)
        ]

    def subjects(self) -> tuple[Subject, ...] | None:
        """What stands in a field of keywords too is the author's, and the rest a cataloguer's."""
        if not self.paths("categories"):
            return None
        found = sorted(
            self._terms("categories"), key=lambda t: not (t[2] and markup.is_major_heading(t[1]))
        )
        subjects = (
            self._subject(path, clean(markup.bare_heading(term) if tidy else term), term)
            for path, term, tidy in found
        )
        return tuple(dict.fromkeys(subject for subject in subjects if subject.text))

    def _subject(self, path: str, text: str, term: str) -> Subject:
        if self.dialect.has_own_categories or path in self.dialect.verbatim:
            return Subject(text, field=CATEGORIES)
        if isinstance(term, Stated):
            field = _DUBLIN_CORE_SUBJECT.search(path)
            return structs.replace(term.subject, field=field[0]) if field else term.subject
        # Authors do not subdivide their keywords.
        is_keyword = path in self.paths("keywords") and len(parts_of(text)) == 1
        giver = Giver.AUTHOR if is_keyword else Giver.CATALOGUER
        if not (field := _DUBLIN_CORE_SUBJECT.search(path)):
            # A plain table's column may be named for its vocabulary.
            is_named = not (self.dialect.name or is_keyword)
            vocabulary = marc_vocabularies.code_for(path.replace("_", " ")) if is_named else ""
            return stated_subjects.numbered(Subject(text, giver, vocabulary=vocabulary))
        qualifier = field[1] or ""
        is_code = marc_vocabularies.is_known(qualifier)
        vocabulary = qualifier if is_code else marc_vocabularies.code_for(qualifier)
        return stated_subjects.numbered(Subject(text, giver, field=field[0], vocabulary=vocabulary))

    def _terms(self, name: str) -> Iterator[tuple[str, str, bool]]:
        """Yield each term with its path, and whether another system may have starred it."""
        for path in self.paths(name):
            own = path in self.dialect.verbatim
            separator = SEPARATORS[name] if own and path in _OWN_NAMES else self.dialect.separator
            for cell in self.find(path):
                if not own and (whole := stated_subjects.undivided(cell)):
                    yield path, whole, True
                    continue
                if not own:  # a line break may be what separates them
                    lines = cell.splitlines() if "\\n" in separator else [cell]
                    cell = "\n".join(markup.plain_text(line, self.dialect.markup) for line in lines)
                for term in split(separator, cell):
                    yield path, term if own else stated_subjects.of_text(term), not own

    def _prose(self, name: str) -> list[str]:
        """Read the first path that has text or, for other titles and abstracts, every path."""
        tidy = markup.abstract_text if "abstract" in name else markup.plain_text
        found: list[str] = []
        for path in self.paths(name):
            for value in self.find(path):
                own = path in self.dialect.verbatim
                if text := clean(value) if own else tidy(value, self.dialect.markup):
                    found.append(marked(text, mark_of(value)))
            if found and not name.startswith("other"):
                break
        return list(dict.fromkeys(found))


@cache
def dialects(kind: str) -> dict[str, Dialect]:
    file = Path(__file__).with_name("systems") / f"{kind}.toml"
    return {
        name: Dialect(name, {key: entry.pop(key) for key in _FIELDS if key in entry}, kind, **entry)
        for name, entry in tomllib.loads(file.read_text("utf-8")).items()
    }


def recognise(kind: str, names: Iterable[str]) -> Dialect | None:
    return _recognise(kind, tuple(names))


@lru_cache(maxsize=500)
def _recognise(kind: str, names: tuple[str, ...]) -> Dialect | None:
    keys = set(map(key_of, names))
    return next((d for d in dialects(kind).values() if any(map(keys.issuperset, d.marks))), None)
