"""A scheme: finds categories by what people call them, and follows replacements and parents."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from kbq.catalog.schemes import finding, matching
from kbq.catalog.schemes.cache import CategoryCache
from kbq.catalog.schemes.headings import Headings, joined
from kbq.db import labels, schemes
from kbq.db.engine import Tx
from kbq.errors import BadInputError, NotFoundError
from kbq.formats.marc_vocabularies import Place
from kbq.learning.policy.policies import POLICIES, Policy
from kbq.records import Category, Prediction, Suggestion, ids_in, match_key
from kbq.results.papers import RankedCategory

_MATCHES_KEPT = 200_000


@dataclass(frozen=True, kw_only=True)
class Scheme(schemes.SchemeRow):
    """A scheme fetches the categories that it is asked for. Only `live` reads them all.

    Wherever it takes a category's id, it also takes the tag of a composed heading.
    """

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

    @cached_property
    def headings(self) -> Headings:
        return Headings(self.by_row, self)

    def row_of(self, category_id: str) -> int:
        """A composed heading has the row of its main heading."""
        if "--" in category_id:
            category_id = self.headings[category_id].listed_id
        if (row := self.by_row.row_of(category_id)) is None:
            raise KeyError(category_id)
        return row

    def category(self, category_id: str) -> Category:
        if self.subdivisions or self.practice or "--" in category_id:
            return self.headings.category(category_id)
        return self.by_row[self.row_of(category_id)]

    def get(self, category_id: str) -> Category | None:
        return self.category(category_id) if self.headings.read([category_id]) else None

    def split(self, tag: str) -> tuple[str, tuple[str, ...]]:
        """Gives the id of its main heading, and its subdivisions as the catalogue spells them."""
        if not (self.subdivisions or "--" in tag):
            return tag, ()
        _, main, subdivisions, _ = self.headings[tag]
        return main.id, subdivisions

    def main_headings(self, ranking: Sequence[Suggestion]) -> list[Suggestion]:
        """Ranks those of a composer's suggestions by their own chances. Others give none."""
        chances = {
            self.split(s.category)[0]: s.main_score for s in ranking if s.main_score is not None
        }
        found = (Suggestion(main_id, chance, chance) for main_id, chance in chances.items())
        return sorted(found, key=lambda suggested: -suggested.score)

    def composed(self, main_id: str, subdivisions: Iterable[str]) -> str:
        """Gives the one tag of this heading. To compose many, `fetch` them first."""
        return self.headings[joined(main_id, self.headings.spelled(subdivisions))].tag

    def subdivision_codes(self) -> dict[str, str]:
        """Gives each subdivision in use its MARC subfield: v form, x topic, y period or z place."""
        return {used.text: used.last_code for used in self.headings.practice.subdivisions.values()}

    def field_of(self, category: Category) -> str:
        """Names the MARC field into which it is written."""
        return Place.of(self.marc_field, self.marc_source).field_for(category)

    def fetch(self, category_ids: Iterable[str]) -> None:
        """Read these in one query, before asking for them one by one."""
        wanted = set(category_ids)
        if self.subdivisions or any("--" in tag for tag in wanted):
            self.headings.read(wanted)
        else:
            self.by_row.fetch_ids(wanted)

    def names(self, category_ids: Iterable[str]) -> dict[str, str]:
        """Returns their names in the scheme's language. Ids that it never had are left out."""
        known = self.headings.read(wanted := list(category_ids))
        return {tag: self.category(tag).name for tag in wanted if tag in known}

    def in_words(self, *category_ids: str) -> str:
        """Names categories for a sentence. An id that the scheme never had stands for itself."""
        names = self.names(category_ids)
        return ", ".join(f'"{names.get(key, key)}"' for key in category_ids)

    def labels_of(self, tx: Tx, paper_ids: Iterable[int]) -> dict[int, list[str]]:
        """Returns each labelled paper's tags, of whole headings, the primary first."""
        if self.subdivisions:
            headings = self.headings_of(tx, paper_ids)
            tags = {
                paper_id: [joined(self.by_row[row].id, run) for row, run in its_headings]
                for paper_id, its_headings in headings.items()
            }
            known = self.headings.read(chain.from_iterable(tags.values()))
            return {paper_id: [known[tag].tag for tag in tags[paper_id]] for paper_id in tags}
        by_paper = labels.of_papers(tx, self.id, paper_ids)
        found = self.by_row.fetch_rows(row for rows in by_paper.values() for row in rows)
        return {paper_id: [found[row].id for row in rows] for paper_id, rows in by_paper.items()}

    def headings_of(
        self, tx: Tx, paper_ids: Iterable[int]
    ) -> dict[int, list[tuple[int, tuple[str, ...]]]]:
        """Returns each labelled paper's headings, as a main heading's row and its subdivisions."""
        by_paper, spelled = labels.runs_of_papers(tx, self.id, paper_ids), self.headings.spelled
        self.by_row.fetch_rows(row for runs in by_paper.values() for row, _ in runs)
        return {
            paper_id: list(dict.fromkeys((row, spelled(run.subdivisions)) for row, run in runs))
            for paper_id, runs in by_paper.items()
        }

    def ancestors(self, category_id: str) -> list[str]:
        """Return the ids of its live broader categories, nearest first."""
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
        """Return the category and all that lie below it, by row."""
        found = level = {self.row_of(category_id): self.category(category_id)}
        while level:
            below = self.by_row.below([category.id for category in level.values()])
            level = {row: child for row, child in below.items() if row not in found}
            found = found | level
        return found

    def successor(self, category: Category) -> Category | None:
        """Return the category itself or, if it is retired, the live one that alone replaces it."""
        last = self._last_replacement(category)
        return None if last.retired else last

    def _last_replacement(self, category: Category) -> Category:
        """Follows single replacements to their end, or once around a circle."""
        ends: dict[str, Category] = self.by_row.practised("ends", dict)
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
    def _matched(self) -> dict[str | None, dict[str, int | None]]:
        return defaultdict(dict)

    def match(self, subject: str) -> int | None:
        """Return the row of the live category that a name, a number or an address means."""
        try:
            return self._matched[None][subject]
        except KeyError:
            return self.match_each([subject])[subject]

    def match_each(self, subjects: Iterable[str], kind: str | None = None) -> dict[str, int | None]:
        """Matches them all in one query. `kind` is the MARC field of such headings, if known."""
        if len(matched := self._matched[kind]) > _MATCHES_KEPT:
            matched.clear()
        found = {subject: matched.get(subject, 0) for subject in subjects}
        if new := [subject for subject, row in found.items() if row == 0]:
            matcher = self._matcher(new)
            found |= {subject: matcher.match(subject, kind) for subject in new}
            matched.update(found)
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
        """Finds the category or the whole heading that a person has typed."""
        return finding.find(self, name)

    def find_listed(self, name: str) -> Category:
        """Refuses a composed heading, which has no settings or links of its own."""
        if self.by_row.row_of((category := self.find(name)).id) is None:
            main = self.category(category.parents[0]).name
            raise BadInputError(f'"{category.name}" is composed. Name its main heading, "{main}".')
        return category

    @cached_property
    def _irregular(self) -> frozenset[str]:
        """These are the keys of the few categories that must be read to know their fate."""
        return self.by_row.derived("irregular", lambda: self.by_row.ask(schemes.irregular_keys))

    @cached_property
    def _successor_entries(self) -> dict[str, tuple[str | None, bool]]:
        return self.by_row.practised("successors", dict)

    def _successor_entry(self, category_id: str) -> tuple[str | None, bool]:
        """Returns the id of the category's successor, and whether that may be suggested."""
        if "--" in category_id:
            tag, main, _, listed_id = self.headings[category_id]
            if listed_id != tag and not main.retired:
                return tag, not main.grouping
        if category_id not in self._successor_entries:
            found: tuple[str | None, bool] = category_id, True
            if "--" in category_id or match_key(category_id) in self._irregular:
                found = self._replacement_entry(self.category(category_id))
            self._successor_entries[category_id] = found
        return self._successor_entries[category_id]

    def _replacement_entry(self, category: Category) -> tuple[str | None, bool]:
        if not (last := self._last_replacement(category)).retired:
            return last.id, not last.grouping
        # A heading can still be composed after the publisher has dropped its ready-made form.
        _, main, subdivisions, _ = self.headings[last.id]
        if last.replaced_by or main.retired:
            return None, False
        return self.composed(main.id, subdivisions), not main.grouping

    def successor_of(self, category_id: str) -> str | None:
        """`successor` for the ids that a model carries."""
        is_regular = not (self._irregular or "--" in category_id)
        return category_id if is_regular else self._successor_entry(category_id)[0]

    def successors_of(self, category_ids: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(filter(None, map(self.successor_of, category_ids))))

    def may_suggest(self, category_id: str) -> bool:
        """Refuses a grouping heading, and a category that is retired without a sole successor."""
        return self._successor_entry(category_id)[1]

    def bring_up_to_date(self, prediction: Prediction) -> Prediction:
        """Put a prediction from any version of the scheme into this version's terms."""
        ids = ids_in(prediction.ranking)
        if composed := [tag for tag in ids if "--" in tag]:
            self.headings.read(composed)
        elif not self._irregular:
            return prediction
        entries = {tag: self._entry_to_suggest(tag) for tag in (*ids, *prediction.tags)}
        if all(entries[tag] == (tag, True) for tag in ids):
            return prediction
        merged: dict[str, Suggestion] = {}
        for suggested in prediction.ranking:
            successor, may_suggest = entries[suggested.category]
            if successor and may_suggest:
                before = merged.get(successor, Suggestion(successor, 0, 0))
                score = min(round(before.score + suggested.score, 4), 1)
                confidence = max(before.confidence, suggested.confidence, score)
                main_score = before.main_score or suggested.main_score
                merged[successor] = Suggestion(successor, score, confidence, main_score)
        ranking = sorted(merged.values(), key=lambda suggested: -suggested.score)
        assigned = {entries[tag][0] for tag in prediction.tags}
        return Prediction(ranking, [tag for tag in ids_in(ranking) if tag in assigned])

    def _entry_to_suggest(self, tag: str) -> tuple[str | None, bool]:
        """A model may go on composing headings after the scheme has done away with them."""
        successor, may_suggest = self._successor_entry(tag)
        if successor and "--" in successor and not self.subdivisions:
            successor = self.headings[successor].listed_id
        return successor, may_suggest

    def is_split(self, category_id: str) -> bool:
        """Tell whether several categories have replaced it, so that a person must choose."""
        if self.successor_of(category_id):
            return False
        return len(self._last_replacement(self.category(category_id)).replaced_by) > 1

    def split_among(self, category_ids: Iterable[str]) -> str | None:
        for category_id in filter(self.is_split, category_ids):
            successors = self.in_words(*self.category(category_id).replaced_by)
            return f"{self.in_words(category_id)} was split into {successors}"
        return None

    def reopens(self, decided: Sequence[str]) -> str | None:
        """Say why a decision for these categories has to be made again, if it has."""
        all_gone = bool(decided) and not self.successors_of(decided)
        retired = f"{self.in_words(decided[0])} was retired" if all_gone else None
        return self.split_among(decided) or retired

    def named(self, ranking: Sequence[Suggestion]) -> list[RankedCategory]:
        self.fetch(ids_in(ranking))
        return [
            RankedCategory(
                **suggested._asdict(),
                name=category.name,
                heading=category.name,
                field=self.field_of(category),
            )
            for suggested in ranking
            for category in [self.category(suggested.category)]
        ]


def _live_by_id(by_row: Mapping[int, Category]) -> list[Category]:
    live = (category for category in by_row.values() if not category.retired)
    return sorted(live, key=lambda category: category.id)


def choose_scheme_row(tx: Tx, name: str | None) -> schemes.SchemeRow:
    """Return the scheme of that name, or the only one."""
    return choose_among(schemes.all_schemes(tx), name)


def choose_among(rows: Collection[schemes.SchemeRow], name: str | None) -> schemes.SchemeRow:
    names = ", ".join(row.name for row in rows)
    if not rows:
        raise NotFoundError(
            "There are no categories yet. Run `kbq categories load FILE`, or take them from your "
            "records with `kbq categories derive`."
        )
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
