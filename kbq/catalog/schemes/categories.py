"""Loads a version of a scheme, and describes its categories."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice

from kbq.catalog.knowledge import links
from kbq.catalog.models import targets
from kbq.catalog.papers import labelling
from kbq.catalog.schemes.scheme import (
    Scheme,
    choose_scheme,
)
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import labels, papers, schemes, tag_states
from kbq.db.bulk import from_lines
from kbq.db.engine import Tx, lock_catalog
from kbq.errors import BadInputError
from kbq.records import Category, match_key
from kbq.results.categories import CategoryChange, CategoryDetails, CategorySummary, SchemeLoad

FIRST_SCHEME = "default"


def load(
    tx: Tx, name: str | None, given: Sequence[Category], *, dry_run: bool = False
) -> SchemeLoad:
    """Make `given` the scheme's live categories, and report what that changes."""
    if all(category.retired for category in given):
        raise BadInputError("The file has no categories, or only retired ones.")
    lock_catalog(tx)
    old = _present_version(tx, name)
    by_key = {match_key(category.id): category for category in given}
    kept = {
        row: _next_version(category, by_key.get(match_key(category.id)))
        for row, category in old.by_row.items()
    }
    changed = {row: category for row, category in kept.items() if category != old.by_row[row]}
    added = [category for key, category in by_key.items() if key not in old.rows]
    touched = _papers_touched(tx, old, changed)
    report = SchemeLoad(
        scheme=old.name,
        version=old.version + bool(changed or added),
        dry_run=dry_run,
        categories=sum(not category.retired for category in given),
        changes=[
            *(CategoryChange(change="added", id=c.id, name=c.name) for c in added if not c.retired),
            *(
                _change(old.by_row[row], category, touched[row])
                for row, category in changed.items()
            ),
        ],
    )
    if dry_run or not (changed or added):
        return report
    row = schemes.add_version(tx, old.name)
    schemes.store(tx, row.id, added, changed)
    new = Scheme.read(tx, row)
    if new.lookup != old.lookup:
        labelling.relabel_all(tx, new)
    for row_id, category in changed.items():
        if category.name != old.by_row[row_id].name:  # catalogues hold the name
            tag_states.touch(tx, new.id, old.by_row[row_id].id)
    links.relink(tx, new)
    targets.refresh(tx, new)
    return report


def listing(
    tx: Tx, scheme_name: str | None, *, retired: bool, after: str | None, limit: int | None
) -> list[CategorySummary]:
    """In the order in which they were first loaded."""
    scheme = choose_scheme(tx, scheme_name)
    counts = labels.counts(tx, scheme.id)
    last = 0 if after is None else scheme.row_of(scheme.find(after).id)
    described = (
        _described(category, counts.get(row, (0, 0)))
        for row, category in scheme.by_row.items()
        if row > last and (retired or not category.retired)
    )
    return list(islice(described, limit))


def show(tx: Tx, scheme_name: str | None, name: str) -> CategoryDetails:
    scheme = choose_scheme(tx, scheme_name)
    category = scheme.find(name)
    counts = labels.counts(tx, scheme.id).get(scheme.row_of(category.id), (0, 0))
    children = [other.id for other in scheme.live if category.id in other.parents]
    judge = Judge.of(tx, scheme)
    return CategoryDetails(
        **vars(_described(category, counts)),
        scheme=scheme.name,
        children=children,
        never_automatic=category.id in judge.never_automatic,
    )


def _present_version(tx: Tx, name: str | None) -> Scheme:
    """An empty version 0 stands for a scheme that does not exist yet."""
    names = {match_key(row.name) for row in schemes.all_schemes(tx)}
    if names and (name is None or match_key(name) in names):
        return choose_scheme(tx, name)
    return Scheme(0, name or FIRST_SCHEME, 0, {})


def _next_version(old: Category, given: Category | None) -> Category:
    if given is None:
        return replace(old, retired=True)
    names = dict.fromkeys((*old.former_names, old.name))
    return replace(given, former_names=tuple(name for name in names if name != given.name))


def _change(old: Category, new: Category, touched: dict[str, int]) -> CategoryChange:
    if new.retired and (not old.retired or new.replaced_by != old.replaced_by):
        change = {0: "retired", 1: "merged"}.get(len(new.replaced_by), "split")
    elif old.retired and not new.retired:
        change = "restored"
    else:
        change = "renamed" if old.name != new.name else "edited"
    return CategoryChange(
        change=change,
        id=new.id,
        name=new.name,
        former_name=old.name,
        replaced_by=new.replaced_by,
        **touched,
    )


def _papers_touched(tx: Tx, scheme: Scheme, rows: Collection[int]) -> dict[int, dict[str, int]]:
    """For each category: the papers labelled with it, those tagged with it, and both together."""
    if not rows:
        return {}
    labelled = {row: total for row, (total, _) in labels.counts(tx, scheme.id).items()}
    tagged: Counter[str] = Counter()
    for _, tags, number in tag_states.counts(tx, scheme.id):
        tagged.update(dict.fromkeys(from_lines(tags), number))
    touched = {}
    for row in rows:
        category_id = scheme.by_row[row].id
        counts = {"labelled": labelled.get(row, 0), "tagged": tagged[category_id]}
        has_tag = tag_states.recorded(scheme.id, tag_states.with_tag(category_id))
        both = papers.count(tx, labels.labelled_as(row), has_tag) if all(counts.values()) else 0
        touched[row] = {"papers": sum(counts.values()) - both, **counts}
    return touched


def _described(category: Category, counts: tuple[int, int]) -> CategorySummary:
    return CategorySummary(
        id=category.id,
        name=category.name,
        uri=category.uri,
        description=category.description,
        synonyms=category.synonyms,
        former_names=category.former_names,
        parents=category.parents,
        retired=category.retired,
        replaced_by=category.replaced_by,
        papers=counts[0],
        primary_papers=counts[1],
    )
