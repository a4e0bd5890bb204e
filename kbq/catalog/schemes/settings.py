"""What an admin decides about a scheme, beside its file."""

from collections.abc import Collection, Mapping

from kbq.catalog.papers import labelling
from kbq.catalog.schemes.scheme import Scheme, choose_scheme, choose_scheme_row
from kbq.db import models, schemes, tag_states
from kbq.db.engine import Tx, lock_catalog
from kbq.db.schemes import SchemeRow
from kbq.results.categories import SchemeSettings


def set_for(tx: Tx, scheme_name: str | None, wishes: Mapping[str, object]) -> SchemeSettings:
    lock_catalog(tx)
    return change(tx, choose_scheme_row(tx, scheme_name), wishes)


def change(tx: Tx, old: SchemeRow, wishes: Mapping[str, object]) -> SchemeSettings:
    """It makes no new version: the categories stay as they are."""
    changed = {name: value for name, value in wishes.items() if getattr(old, name) != value}
    new = schemes.change(tx, old.id, **changed) if changed else old
    warning = None
    if "language" in changed:
        stored = schemes.categories_of(tx, old.id).values()
        renamed = [c.id for c in stored if c.name_in(old.language) != c.name_in(new.language)]
        touch_renamed(tx, old.id, renamed)
        warning = lacking(new.language, {n for c in stored if not c.retired for n in c.names()})
    if changed.keys() & {"marc_field", "marc_source"}:
        labelling.relabel_all(tx, scheme := Scheme.read(tx, new))
        tag_states.touch(tx, old.id, [one.id for one in scheme.live])  # each is written otherwise
    if changed.keys() & {"tagging", "broader"}:
        refresh_tags(tx, Scheme.read(tx, new))
    warnings = [warning] if warning else []
    model = models.active(tx, old.id) if "tagging" in changed else None
    if model and (model.data.tagging or "primary") != new.tagging:
        warnings.append(
            f"Model {model.id} was trained for the other tagging, and its tags stay as they are. "
            "Run `kbq retrain`."
        )
    return _described(new, warnings)


def _described(row: SchemeRow, warnings: list[str]) -> SchemeSettings:
    return SchemeSettings(
        scheme=row.name,
        version=row.version,
        categories=row.size,
        tagging=row.tagging,
        language=row.language,
        marc_field=row.marc_field,
        marc_source=row.marc_source,
        broader=row.broader,
        warnings=warnings,
    )


def lacking(language: str | None, named: set[str]) -> str | None:
    """A warning, if the names state their languages and this is none of them."""
    if not language or not named or named & {"", language}:
        return None
    return (
        f'No category has a name in "{language}", so names stay in another language. '
        f"The scheme has: {', '.join(sorted(named))}."
    )


def touch_renamed(tx: Tx, scheme_id: int, renamed: Collection[str]) -> None:
    """Catalogues hold a tag's name, so the next export of changes must have its papers."""
    if renamed:
        tag_states.touch(tx, scheme_id, renamed)


def refresh_tags(tx: Tx, scheme: Scheme) -> None:
    from kbq.catalog.models import targets  # it brings SciPy, which a first load does not need

    targets.refresh(tx, scheme)


def mark_grouping(tx: Tx, scheme_name: str | None, name: str, grouping: bool | None) -> str:
    """A change makes a new version, since models learn from it. Returns the category's id."""
    lock_catalog(tx)
    scheme = choose_scheme(tx, scheme_name)
    category = scheme.find(name)
    row = scheme.row_of(category.id)
    schemes.mark_grouping(tx, row, grouping)
    if schemes.by_rows(tx, scheme.id, [row])[row].grouping != category.grouping:
        scheme = Scheme.read(tx, schemes.add_version(tx, scheme.name))
        labelling.relabel_all(tx, scheme)  # a heading gives way to its namesakes
        refresh_tags(tx, scheme)
    return category.id
