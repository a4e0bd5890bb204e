"""Loads a version of a scheme, and reports what that changes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

from kbq.catalog.knowledge import links
from kbq.catalog.models import targets
from kbq.catalog.papers import labelling
from kbq.catalog.schemes import class_numbers, settings
from kbq.catalog.schemes.scheme import Scheme, choose_scheme_row
from kbq.db import labels, schemes, tag_states, terms
from kbq.db.bulk import from_lines
from kbq.db.engine import Tx, lock_catalog, now
from kbq.db.schemes import SchemeRow
from kbq.errors import BadInputError, counted
from kbq.records import Category, match_key
from kbq.results.categories import CategoryChange, SchemeLoad

FIRST_SCHEME = "default"

_LEAST_KEPT = 0.2  # of a scheme's categories, for a file to pass as its next version
_PAPERS_AT_ONCE = 20_000


def load(
    tx: Tx,
    name: str | None,
    given: Sequence[Category],
    wishes: Mapping[str, object] | None = None,
    *,
    dry_run: bool = False,
) -> SchemeLoad:
    """Make `given` the scheme's live categories. Settings that are not in `wishes` stay."""
    if all(category.retired for category in given):
        raise BadInputError("The file has no categories, or only retired ones.")
    lock_catalog(tx)
    before = _present_version(tx, name)
    after = replace(before, **wishes or {})  # type: ignore[arg-type]
    old = schemes.categories_of(tx, before.id, as_in_file=True)
    unseen = {match_key(category.id): category for category in given}
    kept = {row: _next_version(c, unseen.pop(match_key(c.id), None)) for row, c in old.items()}
    changed = {row: category for row, category in kept.items() if category != old[row]}
    added, numbering = list(unseen.values()), class_numbers.numbering_of(given)
    is_new = bool(changed or added or numbering != before.numbering)
    warnings = (
        unrelated(tx, name, given),
        _circle(given),
        settings.lacking(after.language, given) if "language" in (wishes or {}) else None,
    )
    report = SchemeLoad(
        scheme=before.name,
        version=before.version + is_new,
        dry_run=dry_run,
        categories=sum(not category.retired for category in given),
        tagging=after.tagging,
        language=after.language,
        languages=sorted({one.language for c in given for one in c.labels} - {""}),
        changes=_changes(tx, after, old, changed, added),
        warnings=list(filter(None, warnings)),
    )
    if dry_run:
        return report
    if not is_new:
        settings.change(tx, before, wishes or {})
        return report
    row = schemes.add_version(tx, before.name)
    schemes.store(tx, row.id, added, changed)
    new = Scheme.read(tx, schemes.change(tx, row.id, numbering=numbering, **wishes or {}))
    if added or numbering != before.numbering or _match_otherwise(old, changed):
        labelling.relabel_all(tx, new)
    settings.touch_renamed(tx, row.id, (old, before.language), (kept, after.language))
    links.relink(tx, new)
    targets.refresh(tx, new)
    return report


def unrelated(tx: Tx, name: str | None, given: Sequence[Category]) -> str | None:
    """A warning, if the file looks like another scheme and not like this one's next version."""
    present = _present_version(tx, name)
    live = schemes.live_keys(tx, present.id)
    shared = len(live.intersection(match_key(category.id) for category in given))
    if shared >= _LEAST_KEPT * len(live):
        return None
    return (
        f"The file has {f'only {shared:,}' if shared else 'none'} of the "
        f'{counted(len(live), "category", "categories")} of the scheme "{present.name}", so '
        "loading it retires the rest. If it is another scheme, give it a name of its own with "
        "`scheme=NAME`. Loading the earlier file again restores them."
    )


def _present_version(tx: Tx, name: str | None) -> SchemeRow:
    """An empty version 0 stands for a scheme that does not exist yet."""
    names = {match_key(row.name) for row in schemes.all_schemes(tx)}
    if names and (name is None or match_key(name) in names):
        return choose_scheme_row(tx, name)
    return SchemeRow(0, name or FIRST_SCHEME, 0, now(tx))


def _next_version(old: Category, given: Category | None) -> Category:
    if given is None:
        return old if old.retired else replace(old, retired=True)
    if (old.name, old.labels, old.former_names) == (given.name, given.labels, ()):
        return given
    present = set(given.names().values())
    names = dict.fromkeys((*old.former_names, *old.names().values()))
    return replace(given, former_names=tuple(name for name in names if name not in present))


def _match_otherwise(old: Mapping[int, Category], changed: Mapping[int, Category]) -> bool:
    """Whether a record's subjects could now mean other categories."""

    def decisive(one: Category) -> object:
        return set(terms.spellings(one)), one.retired, one.replaced_by, one.parents, one.grouping

    return any(decisive(old[row]) != decisive(new) for row, new in changed.items())


def _circle(given: Sequence[Category]) -> str | None:
    heirs = {one.id: one.replaced_by[0] for one in given if len(one.replaced_by) == 1}
    circles = []
    while heirs:
        start, following = heirs.popitem()
        path = dict.fromkeys([start])
        while following in heirs:
            path[following] = None
            following = heirs.pop(following)
        if following in path:
            circles.append(list(path)[list(path).index(following) :])
    if not circles:
        return None
    shown = ", ".join(circles[0][:5]) + ", ..." * (len(circles[0]) > 5)
    return (
        f"Replacements lead in {counted(len(circles), 'circle')} ({shown}). Those categories are "
        "retired with nothing in their place. Correct their replaced_by, and load the file again."
    )


def _changes(
    tx: Tx,
    scheme: SchemeRow,
    old: Mapping[int, Category],
    changed: Mapping[int, Category],
    added: Sequence[Category],
) -> list[CategoryChange]:
    changes = [
        CategoryChange(change="added", id=one.id, name=one.name_in(scheme.language))
        for one in added
        if not one.retired
    ]
    if not changed:
        return changes
    labelled = labels.counts(tx, scheme.id)
    tagged, both = _tagged(tx, scheme.id, {old[row].id: row for row in changed})
    for row, new in changed.items():
        former_name, name = (one.name_in(scheme.language) for one in (old[row], new))
        with_label = labelled.get(row, (0, 0))[0]
        change = CategoryChange(
            change=_kind(old[row], new) or ("edited" if former_name == name else "renamed"),
            id=new.id,
            name=name,
            former_name=former_name,
            replaced_by=new.replaced_by,
            papers=with_label + tagged[row] - both[row],
            labelled=with_label,
            tagged=tagged[row],
        )
        changes.append(change)
    return changes


def _kind(old: Category, new: Category) -> str | None:
    if new.retired and (not old.retired or new.replaced_by != old.replaced_by):
        return {0: "retired", 1: "merged"}.get(len(new.replaced_by), "split")
    return "restored" if old.retired and not new.retired else None


def _tagged(tx: Tx, scheme_id: int, rows: Mapping[str, int]) -> tuple[Counter[int], Counter[int]]:
    """By row: the papers tagged with a category, and those of them that are labelled with it."""
    tagged, both = Counter[int](), Counter[int]()
    states = iter(tag_states.papers_with_any(tx, scheme_id, rows))
    while page := dict(islice(states, _PAPERS_AT_ONCE)):
        own_labels = labels.of_papers(tx, scheme_id, page)
        for paper_id, tags in page.items():
            its_rows = {rows[tag] for tag in from_lines(tags) if tag in rows}
            tagged.update(its_rows)
            both.update(its_rows.intersection(own_labels.get(paper_id, ())))
    return tagged, both
