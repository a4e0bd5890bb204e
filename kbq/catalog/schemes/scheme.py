"""A scheme: finds categories by what people call them, and follows replacements and parents."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from kbq import languages
from kbq.catalog.schemes import matching
from kbq.catalog.schemes.cache import CategoryCache
from kbq.db import labels, schemes
from kbq.db.engine import Tx
from kbq.errors import ArgumentError, BadInputError, NotFoundError, closest
from kbq.learning.policy.policies import POLICIES, Policy
from kbq.records import Category, Prediction, Suggestion, ids_in, match_key
from kbq.results.papers import RankedCategory

_MATCHES_KEPT = 200_000
_LIKE_NAMES = 300  # among which the closest to an unknown name is sought
_NAMESAKES_SHOWN = 20
_SAMPLE = 50


@dataclass(frozen=True, kw_only=True)
class Scheme(schemes.SchemeRow):
    """A scheme fetches the categories that it is asked for. Only `live` reads them all."""

    by_row: CategoryCache = field(repr=False, compare=False)  # retired ones too

    @classmethod
    def read(cls, tx: Tx, row: schemes.SchemeRow) -> "Scheme":
        return cls(**vars(row), by_row=CategoryCache(tx, row))

    @property
    def policy(self) -> Policy:
        return POLICIES[self.tagging]

    @property
    def live(self) -> list[Category]:
        """Returns the live categories by id, so that a file's order does not reach a model."""

        return self.by_row.derived("live", lambda: _live_by_id(self.by_row.whole()))

    def row_of(self, category_id: str) -> int:
        if (row := self.by_row.row_of(category_id)) is None:
            raise KeyError(category_id)
        return row

    def category(self, category_id: str) -> Category:
        return self.by_row[self.row_of(category_id)]

    def fetch(self, category_ids: Iterable[str]) -> None:
        """Read these in one query, before asking for them one by one."""
        self.by_row.fetch_ids(category_ids)

    def names(self, category_ids: Iterable[str]) -> dict[str, str]:
        """Returns their names in the scheme's language. Ids that it never had are left out."""
        self.fetch(wanted := list(category_ids))
        rows = ((key, self.by_row.row_of(key)) for key in wanted)
        return {key: self.by_row[row].name for key, row in rows if row is not None}

    def labels_of(self, tx: Tx, paper_ids: Iterable[int]) -> dict[int, list[str]]:
        """Returns each labelled paper's category ids, the primary first."""
        by_paper = labels.of_papers(tx, self.id, paper_ids)
        found = self.by_row.fetch_rows(row for rows in by_paper.values() for row in rows)
        return {paper_id: [found[row].id for row in rows] for paper_id, rows in by_paper.items()}

    def ancestors(self, category_id: str) -> list[str]:
        """The ids of its live broader categories, nearest first."""
        level = [self.category(category_id).id]
        found = dict.fromkeys(level)
        while level:
            parents = [parent for member in level for parent in self.category(member).parents]
            self.fetch(parents)
            known = (parent for parent in parents if self.by_row.row_of(parent) is not None)
            successors = filter(None, (self.successor(self.category(parent)) for parent in known))
            level = list(dict.fromkeys(above.id for above in successors if above.id not in found))
            found |= dict.fromkeys(level)
        return list(found)[1:]

    def children(self, category_id: str) -> list[str]:
        return [child.id for child in _live_by_id(self.by_row.below([category_id]))]

    def with_narrower(self, category_id: str) -> dict[int, Category]:
        """The category and all that lie below it, by row."""
        found = level = {self.row_of(category_id): self.category(category_id)}
        while level:
            below = self.by_row.below([category.id for category in level.values()])
            level = {row: child for row, child in below.items() if row not in found}
            found = found | level
        return found

    def successor(self, category: Category) -> Category | None:
        """The category itself or, if it is retired, the live one that alone replaces it."""
        last = self._last_replacement(category)
        return None if last.retired else last

    def _last_replacement(self, category: Category) -> Category:
        """Follows single replacements to their end, or once around a circle."""
        ends: dict[str, Category] = self.by_row.derived("ends", dict)
        passed = set[str]()
        while category.retired and len(category.replaced_by) == 1 and category.id not in passed:
            if category.id in ends:
                category = ends[category.id]
                break
            passed.add(category.id)
            category = self.category(category.replaced_by[0])
        ends.update(dict.fromkeys(passed, category))
        return category

    @cached_property
    def _matched(self) -> dict[str, int | None]:
        return {}

    def match(self, subject: str) -> int | None:
        """The row of the live category that a name, a number or an address means."""
        try:
            return self._matched[subject]
        except KeyError:
            return self.match_each([subject])[subject]

    def match_each(self, subjects: Iterable[str]) -> dict[str, int | None]:
        """Matches them all in one query, after which `match` needs none for them."""
        if len(self._matched) > _MATCHES_KEPT:
            self._matched.clear()
        found = {subject: self._matched.get(subject, 0) for subject in subjects}
        if new := [subject for subject, row in found.items() if row == 0]:
            matcher = self._matcher(new)
            found |= {subject: matcher.match(subject) for subject in new}
            self._matched.update(found)
        return found

    def _matcher(self, subjects: Sequence[str]) -> matching.Matcher:
        cache = self.by_row
        if cache.reads_all(subjects):
            known = cache.derived("spellings", lambda: matching.spellings_of(cache.whole()))
        else:
            texts = {
                text
                for subject in subjects
                for text in matching.texts_to_look_up(subject, self.numbering)
            }
            known = matching.spellings_of(cache.called(texts))
        return matching.Matcher(
            known, self.numbering, cache.__getitem__, self._successor_row, self._above
        )

    def _successor_row(self, row: int) -> int | None:
        if not (category := self.by_row[row]).retired:
            return row
        return self.row_of(successor.id) if (successor := self.successor(category)) else None

    def _above(self, row: int) -> Iterator[Category]:
        return map(self.category, self.ancestors(self.by_row[row].id))

    def find(self, name: str) -> Category:
        """Finds what a person has typed. Of namesakes in two languages, the shown name wins."""
        if (row := self.by_row.row_of(name) or self.match(name)) is not None:
            return self.by_row[row]
        key, live = match_key(name), _live_by_id(self.by_row.called([name]))
        namesakes = [category for category in live if match_key(category.name) == key]
        if len(namesakes) == 1:
            return namesakes[0]
        if namesakes := namesakes or [
            category for category in live if matching.is_called(category, name)
        ]:
            ids = ", ".join(category.id for category in namesakes[:_NAMESAKES_SHOWN])
            raise BadInputError(f'"{name}" names several categories. Use an id: {ids}.')
        known = [text for category in self._like(name) for text in (category.id, category.name)]
        raise NotFoundError(
            f'Unknown category "{name}".{closest(name, known)} See `kbq categories list`.'
        )

    def _like(self, name: str) -> list[Category]:
        if self.size <= 10 * _LIKE_NAMES:
            return self.live
        starts = (name[: len(name) * share // 4] for share in (3, 2, 1))
        found = (self.by_row.completions(start, _LIKE_NAMES) for start in starts)
        return [
            category for by_row in found for category in by_row.values() if not category.retired
        ]

    @cached_property
    def _irregular(self) -> frozenset[str]:
        """The keys of the few categories that must be read to know what became of them."""
        return self.by_row.derived("irregular", lambda: self.by_row.ask(schemes.irregular_keys))

    @cached_property
    def _successor_entries(self) -> dict[str, tuple[str | None, bool]]:
        return self.by_row.derived("successors", dict)

    def _successor_entry(self, category_id: str) -> tuple[str | None, bool]:
        """Returns the id of the category's successor, and whether that may be suggested."""
        if category_id not in self._successor_entries:
            found: tuple[str | None, bool] = category_id, True
            if match_key(category_id) in self._irregular:
                successor = self.successor(self.category(category_id))
                found = (successor.id, not successor.grouping) if successor else (None, False)
            self._successor_entries[category_id] = found
        return self._successor_entries[category_id]

    def successor_of(self, category_id: str) -> str | None:
        """`successor` for the ids that a model carries."""
        return self._successor_entry(category_id)[0] if self._irregular else category_id

    def successors_of(self, category_ids: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(filter(None, map(self.successor_of, category_ids))))

    def may_suggest(self, category_id: str) -> bool:
        """Refuses a grouping heading, and a category that is retired without a sole successor."""
        return self._successor_entry(category_id)[1]

    def bring_up_to_date(self, prediction: Prediction) -> Prediction:
        """A prediction from any version of the scheme, in this version's terms."""
        ids = ids_in(prediction.ranking) if self._irregular else []
        if all(self._successor_entry(key) == (key, True) for key in ids):
            return prediction
        merged: dict[str, Suggestion] = {}
        for suggested in prediction.ranking:
            successor, may_suggest = self._successor_entry(suggested.category)
            if successor and may_suggest:
                before = merged.get(successor, Suggestion(successor, 0, 0))
                score = min(round(before.score + suggested.score, 4), 1)
                confidence = max(before.confidence, suggested.confidence, score)
                merged[successor] = Suggestion(successor, score, confidence)
        ranking = sorted(merged.values(), key=lambda suggested: -suggested.score)
        assigned = set(map(self.successor_of, prediction.tags))
        return Prediction(ranking, [tag for tag in ids_in(ranking) if tag in assigned])

    def is_split(self, category_id: str) -> bool:
        """Whether several categories have replaced it, so that a person must choose."""
        if self.successor_of(category_id):
            return False
        return len(self._last_replacement(self.category(category_id)).replaced_by) > 1

    def split_among(self, category_ids: Iterable[str]) -> str | None:
        for category_id in filter(self.is_split, category_ids):
            return (
                f"{category_id} was split into {', '.join(self.category(category_id).replaced_by)}"
            )
        return None

    def reopens(self, decided: Sequence[str]) -> str | None:
        """Why a decision for these categories has to be made again, if it has."""
        all_gone = bool(decided) and not self.successors_of(decided)
        return self.split_among(decided) or (f"{decided[0]} was retired" if all_gone else None)

    def named(self, ranking: Sequence[Suggestion]) -> list[RankedCategory]:
        self.fetch(ids_in(ranking))
        return [
            RankedCategory(**suggested._asdict(), name=self.category(suggested.category).name)
            for suggested in ranking
        ]


def _live_by_id(by_row: Mapping[int, Category]) -> list[Category]:
    live = (category for category in by_row.values() if not category.retired)
    return sorted(live, key=lambda category: category.id)


def choose_scheme_row(tx: Tx, name: str | None) -> schemes.SchemeRow:
    """The scheme of that name, or the only one."""
    rows = schemes.all_schemes(tx)
    names = ", ".join(row.name for row in rows)
    if not rows:
        raise NotFoundError("There are no categories yet. Run `kbq categories load FILE`.")
    if name is None and len(rows) > 1:
        raise BadInputError(f"There are several schemes. Name one with `scheme=`: {names}.")
    for row in rows:
        if name is None or match_key(name) == match_key(row.name):
            return row
    raise NotFoundError(f'Unknown scheme "{name}". The schemes: {names}.')


def choose_scheme(tx: Tx, name: str | None) -> Scheme:
    return Scheme.read(tx, choose_scheme_row(tx, name))


def scheme_by_id(tx: Tx, scheme_id: int) -> Scheme:
    return next(Scheme.read(tx, row) for row in schemes.all_schemes(tx) if row.id == scheme_id)


def every_scheme(tx: Tx) -> list[Scheme]:
    return [Scheme.read(tx, row) for row in schemes.all_schemes(tx)]


def languages_of(scheme: Scheme) -> list[str]:
    """Returns the languages of a scheme's names, the shown one first, detected if unstated."""

    def find() -> list[str]:
        shown, stated = Counter[str](), set[str]()
        for category in scheme.live:
            names = category.names()
            stated.update(names)
            shown.update(code for code, name in names.items() if name == category.name)
        first = scheme.language or max(
            shown, key=lambda code: (shown[code], code == "en"), default=""
        )
        if not first:
            sample = ". ".join(category.name for category in scheme.live[:_SAMPLE])
            first = languages.detect(sample, languages.SURE) or "en"
        return [first, *sorted(stated - {"", first})]

    return scheme.by_row.derived("languages", find)


def check_language(scheme: Scheme, wanted: str | None) -> str | None:
    """Returns the language's code. Raises unless the scheme has names in it."""
    if wanted is None:
        return None
    known = languages_of(scheme)
    if (code := wanted if wanted in known else languages.code_of(wanted)) not in known:
        raise ArgumentError(
            f'the scheme "{scheme.name}" has no names in "{wanted}". It has: {", ".join(known)}.',
            "language",
        )
    return code
