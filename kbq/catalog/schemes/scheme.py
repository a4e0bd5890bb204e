"""A scheme in memory: finds categories by what people call them, and follows replacements."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from kbq.db import schemes
from kbq.db.engine import Tx
from kbq.errors import BadInputError, NotFoundError, closest
from kbq.records import Category, Prediction, Suggestion, match_key
from kbq.results.tags import RankedCategory


@dataclass(frozen=True)
class Scheme:
    id: int
    name: str
    version: int
    by_row: dict[int, Category]  # retired ones too
    tagging: str = "primary"
    language: str | None = None
    marc_field: str | None = None
    marc_source: str | None = None
    broader: bool = False

    @classmethod
    def read(cls, tx: Tx, row: schemes.SchemeRow) -> "Scheme":
        settings = (row.tagging, row.language, row.marc_field, row.marc_source, row.broader)
        return cls(row.id, row.name, row.version, schemes.categories_of(tx, row.id), *settings)

    @cached_property
    def live(self) -> list[Category]:
        """In order of id, so that the order of a file's rows does not reach a model."""
        return sorted((c for c in self.by_row.values() if not c.retired), key=lambda c: c.id)

    @cached_property
    def rows(self) -> dict[str, int]:
        """Row ids by the match key of the category's id."""
        return {match_key(category.id): row for row, category in self.by_row.items()}

    def row_of(self, category_id: str) -> int:
        return self.rows[match_key(category_id)]

    def category(self, category_id: str) -> Category:
        return self.by_row[self.row_of(category_id)]

    def ancestors(self, category_id: str) -> list[str]:
        """The ids of its live broader categories, nearest first."""
        found = [self.category(category_id).id]
        for one in found:
            known = [p for p in self.category(one).parents if match_key(p) in self.rows]
            found += [heir for heir in self.heirs_of(known) if heir not in found]
        return found[1:]

    def successor(self, category: Category) -> Category | None:
        """The category itself or, if it is retired, the live one that alone replaces it."""
        for _ in self.by_row:  # bounded, since replacements may form a circle
            if not category.retired:
                return category
            if len(category.replaced_by) != 1:
                break
            category = self.category(category.replaced_by[0])
        return None

    @cached_property
    def lookup(self) -> dict[str, int]:
        """The live category's row for each id, URI, name, synonym or former name of exactly one."""
        kinds: list[dict[str, set[int]]] = [{}, {}, {}, {}, {}]
        for category in self.by_row.values():
            if (heir := self.successor(category)) is None:
                continue
            single = [(one or "",) for one in (category.id, category.uri, category.name)]
            spellings = [*single, category.synonyms, category.former_names]
            for kind, names in zip(kinds, spellings, strict=True):
                for name in filter(None, names):
                    kind.setdefault(match_key(name), set()).add(self.row_of(heir.id))
        meanings = {key: rows for kind in reversed(kinds) for key, rows in kind.items()}
        return {key: min(rows) for key, rows in meanings.items() if len(rows) == 1}

    @cached_property
    def _matched(self) -> dict[str, int | None]:
        return {}

    def match(self, subject: str) -> int | None:
        if subject not in self._matched:
            if len(self._matched) > 100_000:
                self._matched.clear()
            self._matched[subject] = self.lookup.get(match_key(subject))
        return self._matched[subject]

    def match_all(self, subjects: Iterable[str]) -> list[int]:
        return list(dict.fromkeys(filter(None, map(self.match, subjects))))

    def find(self, name: str) -> Category:
        row = self.rows.get(match_key(name)) or self.match(name)
        if row is not None:
            return self.by_row[row]
        namesakes = [c.id for c in self.live if match_key(c.name) == match_key(name)]
        if namesakes:
            raise BadInputError(
                f'"{name}" names several categories. Use an id: {", ".join(namesakes)}.'
            )
        known = [text for category in self.live for text in (category.id, category.name)]
        raise NotFoundError(
            f'Unknown category "{name}".{closest(name, known)} See `kbq categories list`.'
        )

    @cached_property
    def _heirs(self) -> dict[str, str | None]:
        return {}

    def heir_of(self, category_id: str) -> str | None:
        """`successor` for the ids that a model carries."""
        if category_id not in self._heirs:
            heir = self.successor(self.category(category_id))
            self._heirs[category_id] = heir.id if heir else None
        return self._heirs[category_id]

    @cached_property
    def _unchanged(self) -> frozenset[str]:
        return frozenset(category.id for category in self.live)

    def bring_up_to_date(self, prediction: Prediction) -> Prediction:
        """A prediction from any version of the scheme, in this version's terms."""
        if self._unchanged.issuperset([one.category for one in prediction.ranking]):
            return prediction
        merged: dict[str, Suggestion] = {}
        for one in prediction.ranking:
            if heir := self.heir_of(one.category):
                before = merged.get(heir, Suggestion(heir, 0, 0))
                score = min(round(before.score + one.score, 4), 1)
                merged[heir] = Suggestion(
                    heir, score, max(before.confidence, one.confidence, score)
                )
        ranking = sorted(merged.values(), key=lambda one: -one.score)
        assigned = set(map(self.heir_of, prediction.tags))
        return Prediction(ranking, [one.category for one in ranking if one.category in assigned])

    def is_split(self, category_id: str) -> bool:
        """Whether several categories have replaced it, so that a person must choose."""
        category = self.category(category_id)
        for _ in self.by_row:
            if len(category.replaced_by) != 1:
                break
            category = self.category(category.replaced_by[0])
        return len(category.replaced_by) > 1

    def split_among(self, category_ids: Iterable[str]) -> str | None:
        for one in filter(self.is_split, category_ids):
            return f"{one} was split into {', '.join(self.category(one).replaced_by)}"
        return None

    def reopens(self, decided: Sequence[str]) -> str | None:
        """Why a decision for these categories has to be made again, if it has."""
        all_gone = bool(decided) and not self.heirs_of(decided)
        return self.split_among(decided) or (f"{decided[0]} was retired" if all_gone else None)

    def heirs_of(self, category_ids: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(filter(None, map(self.heir_of, category_ids))))

    def named(self, ranking: Iterable[Suggestion]) -> list[RankedCategory]:
        return [
            RankedCategory(**one._asdict(), name=self.category(one.category).name)
            for one in ranking
        ]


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
