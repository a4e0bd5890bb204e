"""Makes a new version of a scheme, and brings its labels and tags in line."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from kbq.catalog.papers import labelling
from kbq.catalog.schemes import matching
from kbq.catalog.schemes.heading_uses import with_subdivided
from kbq.catalog.schemes.scheme import Scheme, choose_scheme_row
from kbq.catalog.schemes.settings import OF_LABELS, change_settings, language_warning, refresh_tags
from kbq.catalog.schemes.takeover import with_derived
from kbq.db import entities, labels, schemes, tag_states, terms
from kbq.db.engine import Tx, batched, from_lines, lock_catalog, now
from kbq.db.schemes import SchemeRow
from kbq.errors import BadInputError, ConflictError, counted, first_few
from kbq.formats.marc_vocabularies import DEWEY, Place
from kbq.records import Category, match_key
from kbq.results.categories import CategoryChange, SchemeLoad
from kbq.tokens import split_words

FIRST_SCHEME = "default"
CATEGORIES_AT_ONCE = 10_000

_PAPERS_AT_ONCE = 20_000


class MostlyLostError(ConflictError):
    """The file would take away most of the scheme, and so is probably the wrong one."""

    def __init__(self, loss: str) -> None:
        super().__init__(f"Nothing was loaded. {loss} To load it all the same, use `yes=`.")
        self.loss = loss


def load(
    tx: Tx,
    name: str | None,
    given: Iterable[Category],
    settings: Mapping[str, object] | None = None,
    *,
    dry_run: bool = False,
    yes: bool = False,
) -> SchemeLoad:
    """Make a version from a file. Derived categories stay unless the file has their subjects."""
    lock_catalog(tx)
    scheme_id = present_version(tx, name).id
    if derived := schemes.live_by_origin(tx, scheme_id, derived=True):
        given = with_derived(given, derived, schemes.keys(tx, scheme_id, retired=False))
    return store_version(tx, name, given, settings or {}, dry_run=dry_run, yes=yes)


def store_version(
    tx: Tx,
    name: str | None,
    given: Iterable[Category],
    settings: Mapping[str, object],
    *,
    dry_run: bool,
    yes: bool,
) -> SchemeLoad:
    """Make `given` the scheme's live categories. Settings that are not in `settings` stay."""
    before = present_version(tx, name)
    after = replace(before, **settings)  # type: ignore[arg-type]
    outline, difference, row = _Outline(), _Difference(before.language, after.language), None
    for batch, old in _beside_stored(tx, before, given):
        outline.add(batch)
        added, changed = difference.add(batch, old)
        if (added or changed) and not dry_run:
            row = row or schemes.add_version(tx, before.name)
            schemes.store(tx, row.id, added, changed)
    if not outline.positions:
        raise BadInputError("The file has no categories, or only retired ones.")
    loss = _loss_of_most(before, difference, outline)
    if loss and not (yes or dry_run):
        raise MostlyLostError(loss)
    numbering = matching.numbering_among(outline.positions)
    if Place.of(after.marc_field, after.marc_source).vocabulary == DEWEY:
        numbering = numbering or matching.DEWEY  # which a few numbers do not show
    is_new = difference.matches_otherwise or bool(difference.changed)
    is_new = is_new or numbering != before.numbering
    warnings = (
        loss if dry_run else None,
        _circle(outline.successors),
        language_warning(after.language, outline.named_in) if "language" in settings else None,
        _stray_parents(outline),
    )
    report = SchemeLoad(
        scheme=before.name,
        version=before.version + is_new,
        dry_run=dry_run,
        categories=len(outline.positions),
        tagging=after.tagging,
        language=after.language,
        languages=sorted(outline.languages - {""}),
        changes=difference.added + _with_papers(tx, before.id, difference.changed),
        warnings=list(filter(None, warnings)),
    )
    if is_new and not dry_run:
        row = row or schemes.add_version(tx, before.name)
        row = schemes.change(tx, row.id, numbering=numbering, size=report.categories, **settings)
        _follow(tx, Scheme.read(tx, row), before, difference)
    elif not dry_run:
        change_settings(tx, before, settings)
    return report


def _beside_stored(
    tx: Tx, scheme: SchemeRow, given: Iterable[Category]
) -> Iterator[tuple[Sequence[Category], dict[int, Category]]]:
    """Batches of the file, each with what is stored of it. Then what the file leaves out."""
    unseen = schemes.keys(tx, scheme.id, retired=True)
    for batch in batched(given, CATEGORIES_AT_ONCE):
        known = unseen and unseen.intersection(match_key(category.id) for category in batch)
        unseen -= known
        yield batch, schemes.by_keys(tx, scheme.id, known, as_in_file=True) if known else {}
    for keys in batched(unseen, CATEGORIES_AT_ONCE):
        yield (), schemes.by_keys(tx, scheme.id, keys, as_in_file=True)


@dataclass
class _Outline:
    """What has to be known of the whole file, which is never in memory at once."""

    positions: dict[str, matching.Position] = field(default_factory=dict)  # of the live ones
    successors: dict[str, tuple[str, ...]] = field(default_factory=dict)
    parents: set[str] = field(default_factory=set)
    retired: set[str] = field(default_factory=set)
    languages: set[str] = field(default_factory=set)
    named_in: set[str] = field(default_factory=set)

    def add(self, batch: Sequence[Category]) -> None:
        live = [category for category in batch if not category.retired]
        self.positions |= {category.id: matching.position_of(category) for category in live}
        self.successors |= {
            category.id: category.replaced_by for category in batch if category.replaced_by
        }
        self.parents |= {parent for category in live for parent in category.parents}
        self.retired |= {category.id for category in batch if category.retired}
        self.languages |= {label.language for category in batch for label in category.labels}
        self.named_in |= {
            code for category in live for code in (category.names() if category.labels else [""])
        }


@dataclass
class _Difference:
    old_language: str | None
    language: str | None
    added: list[CategoryChange] = field(default_factory=list)
    changed: dict[int, tuple[str, CategoryChange]] = field(default_factory=dict)  # with its old id
    renamed: list[str] = field(default_factory=list)  # as shown, so also by a change of language
    retired: list[str] = field(default_factory=list)  # by this version
    reused: int = 0  # numbers of live categories that the file gives to other subjects
    matches_otherwise: bool = False  # a record's subjects could now mean other categories

    def add(
        self, batch: Sequence[Category], stored: Mapping[int, Category]
    ) -> tuple[list[Category], dict[int, Category]]:
        """Return the categories to add, and those to store anew, by row."""
        unseen, changed = {match_key(category.id): category for category in batch}, {}
        for row, old in stored.items():
            given = unseen.pop(match_key(old.id), None)
            new = _next_version(old, given)
            if new.retired and not old.retired:
                self.retired.append(new.id)
            elif not old.retired and is_another_subject(old, new):
                self.reused += 1
            if old.name_in(self.old_language) != new.name_in(self.language):
                self.renamed.append(old.id)
            if new != old:
                changed[row], self.changed[row] = new, (old.id, self._change(old, new))
                self.matches_otherwise = self.matches_otherwise or _decisive(old) != _decisive(new)
        self.matches_otherwise |= bool(unseen)
        self.added += [
            CategoryChange(change="added", id=category.id, name=category.name_in(self.language))
            for category in unseen.values()
            if not category.retired
        ]
        return list(unseen.values()), changed

    def _change(self, old: Category, new: Category) -> CategoryChange:
        former_name, name = old.name_in(self.language), new.name_in(self.language)
        return CategoryChange(
            change=_kind(old, new) or ("edited" if former_name == name else "renamed"),
            id=new.id,
            name=name,
            former_name=former_name,
            replaced_by=new.replaced_by,
        )


def _follow(tx: Tx, new: Scheme, before: SchemeRow, difference: _Difference) -> None:
    """Bring labels, links and tags in line with the new version."""
    is_set_otherwise = any(getattr(new, name) != getattr(before, name) for name in OF_LABELS)
    if difference.matches_otherwise or is_set_otherwise:
        new = labelling.relabel_all(tx, new)
    tag_states.touch(tx, new.id, with_subdivided(tx, new, difference.renamed))
    if entities.any_stored(tx):
        from kbq.catalog import knowledge_bases  # the linker takes long to import

        knowledge_bases.relink(tx, new)
    if before.version:
        refresh_tags(tx, new)


def _loss_of_most(present: SchemeRow, difference: _Difference, outline: _Outline) -> str | None:
    """Describes the loss if more than half of the categories go with nothing in their place."""
    lost = len(set(difference.retired) - _replaced(outline)) + difference.reused
    if 2 * lost <= present.size:
        return None
    verb = "retires, or turns into other subjects," if difference.reused else "retires"
    return (
        f"The file {verb} {lost:,} of the {counted(present.size, 'category', 'categories')} of the "
        f'scheme "{present.name}", and papers lose those tags and labels. If it is another '
        "scheme, give it a name of its own with `scheme=NAME`."
    )


def _replaced(outline: _Outline) -> set[str]:
    """Return the ids of the categories whose replacements lead to a live one."""
    predecessors = defaultdict[str, list[str]](list)
    for category_id, successors in outline.successors.items():
        for successor in successors:
            predecessors[successor].append(category_id)
    replaced, reached = (
        set[str](),
        [successor for successor in predecessors if successor in outline.positions],
    )
    while reached:
        earlier = predecessors.pop(reached.pop(), [])
        replaced.update(earlier)
        reached += earlier
    return replaced


def is_another_subject(old: Category, new: Category) -> bool:
    """Two schemes may both count their categories from 1."""
    if old.derived or not old.id.isdigit() or old.name == new.name:
        return False
    old_words, new_words = (
        {word for label in category.all_labels() for word in split_words(label.text)}
        for category in (old, new)
    )
    return old_words.isdisjoint(new_words)


def present_version(tx: Tx, name: str | None) -> SchemeRow:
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


def _decisive(category: Category) -> object:
    return (
        set(terms.spellings(category)),
        category.retired,
        category.replaced_by,
        category.parents,
        category.grouping,
        category.form,
    )


def _circle(replacements: Mapping[str, Sequence[str]]) -> str | None:
    successors = {key: ids[0] for key, ids in replacements.items() if len(ids) == 1}
    circles = []
    while successors:
        start, following = successors.popitem()
        path = dict.fromkeys([start])
        while following in successors:
            path[following] = None
            following = successors.pop(following)
        if following in path:
            circles.append(list(path)[list(path).index(following) :])
    if not circles:
        return None
    shown = first_few(circles[0])
    return (
        f"Replacements lead in {counted(len(circles), 'circle')} ({shown}). Those categories are "
        "retired with nothing in their place. Correct their replaced_by, and load the file again."
    )


def _stray_parents(outline: _Outline) -> str | None:
    """Where no parent is in the file, the column only names the categories' groups."""
    stray = sorted(outline.parents - outline.positions.keys() - outline.retired)
    if len(stray) in (0, len(outline.parents)):
        return None
    shown = first_few([f'"{parent[:80]}"' for parent in stray])
    return f"The file names {counted(len(stray), 'parent')} that it does not have: {shown}."


def _with_papers(
    tx: Tx, scheme_id: int, changed: Mapping[int, tuple[str, CategoryChange]]
) -> list[CategoryChange]:
    if not changed:
        return []
    counts = labels.counts(tx, scheme_id)
    tagged, both = _tagged(tx, scheme_id, {old_id: row for row, (old_id, _) in changed.items()})
    return [
        replace(
            changed[row][1],
            papers=labelled + tagged[row] - both[row],
            labelled=labelled,
            tagged=tagged[row],
        )
        for row in sorted(changed)
        for labelled, _ in [counts.get(row, (0, 0))]
    ]


def _kind(old: Category, new: Category) -> str | None:
    if new.retired and (not old.retired or new.replaced_by != old.replaced_by):
        return {0: "retired", 1: "merged"}.get(len(new.replaced_by), "split")
    return "restored" if old.retired and not new.retired else None


def _tagged(tx: Tx, scheme_id: int, rows: Mapping[str, int]) -> tuple[Counter[int], Counter[int]]:
    """Counts by row the papers tagged with a category, and those of them labelled with it."""
    tagged, both = Counter[int](), Counter[int]()
    for page in map(
        dict, batched(tag_states.papers_with_any(tx, scheme_id, rows), _PAPERS_AT_ONCE)
    ):
        own_labels = labels.of_papers(tx, scheme_id, page)
        for paper_id, tags in page.items():
            its_rows = {rows[tag] for tag in from_lines(tags) if tag in rows}
            tagged.update(its_rows)
            both.update(its_rows.intersection(own_labels.get(paper_id, ())))
    return tagged, both
