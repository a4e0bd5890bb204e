"""Completes a heading whose main part is typed, such as "Courts--Al", from the catalogue's own."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from kbq.catalog.schemes import finding
from kbq.catalog.schemes.headings import joined
from kbq.catalog.schemes.scheme import Scheme
from kbq.catalog.schemes.typed_headings import SUBFIELD, TypedHeading
from kbq.db import labels
from kbq.db.engine import Tx
from kbq.db.terms import term_of
from kbq.records import Category
from kbq.subjects import spelling_key

_LATEST_USES = 3000  # of the main heading, which bounds the time


def completions(tx: Tx, scheme: Scheme, text: str, limit: int) -> list[Category]:
    """Offers first what this main heading has had, then other subdivisions, and last a new one."""
    parts, _, is_open = TypedHeading.of(text)
    if any(map(SUBFIELD.search, scheme.headings.unused(parts[1:]))):
        return []
    *done, start = [*parts, ""] if is_open else parts
    if not (done and (heading := finding.known(scheme, "--".join(done)))) or heading.retired:
        return []
    main_id, before = scheme.split(heading.id)
    practised = (joined(main_id, run) for run in _runs(tx, scheme, main_id, before, start))
    whole = joined(heading.name, [start])
    listed = (
        category.id
        for category in scheme.by_row.completions(whole, limit).values()
        if not category.retired and category.name.startswith(f"{heading.name}--")
    )
    others = (joined(main_id, (*before, other)) for other in _in_use(scheme, start))
    scheme.fetch(tags := list(islice(chain(practised, listed, others), 3 * limit)))
    found = list(map(scheme.category, scheme.successors_of(tags)))
    if start and (typed := finding.known(scheme, text)):
        rest = [category for category in found if category.id != typed.id]
        is_new = bool(scheme.headings.unused(scheme.split(typed.id)[1][-1:]))
        typed = replace(typed, id=finding.tag_as_typed(scheme, text))
        found = [*rest[: max(limit - 1, 1)], typed] if is_new else [typed, *rest]
    return [category for category in found if category.id != heading.id][:limit]


def _runs(
    tx: Tx, scheme: Scheme, main_id: str, before: tuple[str, ...], start: str
) -> list[tuple[str, ...]]:
    """A use of Courts--Alaska--History also speaks for Courts--Alaska."""
    uses = Counter[tuple[str, ...]]()
    runs = labels.runs_of_category(tx, scheme.row_of(main_id), _LATEST_USES)
    for texts, count in Counter(run.subdivisions for run in runs).items():
        run, at = scheme.headings.spelled(texts), len(before)
        if run[:at] == before and run[at:] and (not start or _starts(run[at], start)):
            uses.update(dict.fromkeys((run[: at + 1], run), count))
    return sorted(uses, key=lambda run: (-uses[run], len(run)))


def _in_use(scheme: Scheme, start: str) -> Iterator[str]:
    """Yields those that start so, and then those with a later word that does, commonest first."""

    def by_use() -> list[tuple[str, str]]:
        used = sorted(scheme.headings.practice.subdivisions.values(), key=lambda used: -used.uses)
        return [(known.text, term_of(known.text)) for known in used]

    term, every = term_of(start), scheme.by_row.practised("subdivisions by use", by_use)
    yield from (text for text, its_term in every if its_term.startswith(term))
    yield from (text for text, its_term in every if f" {term}" in its_term)


def _starts(subdivision: str, start: str) -> bool:
    is_start = spelling_key(subdivision).startswith(spelling_key(start))
    return is_start or f" {term_of(start)}" in f" {term_of(subdivision)}"
