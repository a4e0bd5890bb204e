"""The scheme in a model's file, and how its categories are mapped to a library's own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from kbq.catalog.schemes import practice, versions
from kbq.catalog.schemes.scheme import Scheme, choose_scheme
from kbq.db import schemes
from kbq.db.engine import Tx, batched
from kbq.errors import ConflictError, counted
from kbq.formats.model_files import WholeScheme
from kbq.records import MAX_ID_LENGTH, Category, match_key

SETTINGS = ("tagging", "language", "marc_field", "marc_source", "broader", "subdivisions")
NUMBERS = ("digits", "precision", "recall")  # which are settings too


class CategoryMap(NamedTuple):
    ids: list[str]  # in the library's scheme, of the model's categories
    lacking: int  # of those, the ones that nothing in the scheme stands for
    unknown: int  # live categories of the scheme that the model does not have


def for_export(tx: Tx, scheme: Scheme, papers: Mapping[str, int]) -> WholeScheme:
    """To another library, the forms that the records have shown are given ones."""
    written = scheme.headings.practice
    categories = [
        replace(category, form=category.form or written.form_of(row))
        for row, category in schemes.categories_of(tx, scheme.id).items()
    ]
    return WholeScheme(
        settings={name: getattr(scheme, name) for name in (*SETTINGS, *NUMBERS)},
        categories=categories,
        subdivisions=sorted(used[:3] for used in written.subdivisions.values()),
        marks=schemes.marks(tx, scheme.id),
        papers=dict(papers),
    )


def exists(tx: Tx, name: str) -> bool:
    return any(match_key(row.name) == match_key(name) for row in schemes.all_schemes(tx))


def create(tx: Tx, name: str, given: WholeScheme) -> None:
    versions.load(tx, name, given.categories, given.settings)
    scheme = choose_scheme(tx, name)
    for category_id, automatic in given.marks.items():
        schemes.mark(tx, scheme.row_of(category_id), automatic)


def map_categories(tx: Tx, name: str, given: WholeScheme, ids: Sequence[str]) -> CategoryMap:
    """Finds the model's categories by id or URI. The scheme's own ones stay as they are.

    For each that it lacks, the scheme gains a retired stand-in, whose id no record's subject has.
    """
    scheme, theirs = choose_scheme(tx, name), _by_key(given.categories)
    ours = _by_key(list(schemes.categories_of(tx, scheme.id).values()))
    by_uri = {category.uri: category for category in ours.values() if category.uri}
    # Two libraries may name the classes of one vocabulary in different languages.
    source = given.settings.get("marc_source")
    is_same_vocabulary = source not in (None, "local") and source == scheme.marc_source
    found, missing, clashing = dict[str, Category](), list[str](), set[str]()
    for key in map(match_key, ids):
        own, uri = ours.get(key), theirs[key].uri or ""
        if not (own and own.uri == uri):
            own = by_uri.get(uri, own)
        is_vouched = is_same_vocabulary or scheme.numbering or uri in by_uri
        if own and not is_vouched and versions.is_another_subject(own, theirs[key]):
            clashing.add(key)
        if own and key not in clashing and own.id not in found:
            found[own.id] = theirs[key]
        else:
            missing.append(key)
    own_ids = {match_key(category.id): own_id for own_id, category in found.items()}
    # A class number that the scheme lacks counts for the class above it, as a record's does.
    rows = scheme.match_each(theirs[key].id for key in missing if key not in clashing)
    successors = {match_key(text): scheme.by_row[row].id for text, row in rows.items() if row}
    shared = {*found, *successors.values()}
    if 2 * len(shared) < (1 if is_same_vocabulary else min(len(ids), scheme.size)):
        raise ConflictError(
            f'Nothing was imported. The scheme "{scheme.name}" has {len(shared):,} of the model\'s '
            f"{counted(len(ids), 'category', 'categories')}, so it is probably another one. "
            "Give the model's scheme a name of its own with `scheme=NAME`."
        )
    practice.add_given(tx, scheme, given.subdivisions)
    stand_ins = {key: _stand_in(theirs[key], successors.get(key)) for key in missing}
    if new := [category for category in stand_ins.values() if match_key(category.id) not in ours]:
        schemes.add_version(tx, scheme.name)
        for batch in batched(_by_key(new).values(), versions.CATEGORIES_AT_ONCE):
            schemes.store(tx, scheme.id, batch, {})
    return CategoryMap(
        [own_ids.get(key) or stand_ins[key].id for key in map(match_key, ids)],
        lacking=sum(key not in successors for key in missing),
        unknown=sum(
            not (category.retired or category.grouping or category.id in shared)
            for category in ours.values()
        ),
    )


def _by_key(categories: Sequence[Category]) -> dict[str, Category]:
    return {match_key(category.id): category for category in categories}


def _stand_in(category: Category, successor: str | None) -> Category:
    """Its id has no subdivisions, of which a heading would be composed."""
    name = f"{category.id.replace('--', '/')[-MAX_ID_LENGTH + 20 :]} (imported)"
    return Category(name, name, retired=True, replaced_by=(successor,) if successor else ())
