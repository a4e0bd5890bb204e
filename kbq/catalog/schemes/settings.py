"""Sets what an admin decides about a scheme, beside its categories."""

from collections.abc import Mapping

from kbq.catalog.papers import labelling
from kbq.catalog.schemes.heading_uses import with_subdivided
from kbq.catalog.schemes.scheme import Scheme, choose_scheme, choose_scheme_row
from kbq.db import models, schemes, tag_states
from kbq.db.engine import Tx, lock_catalog
from kbq.db.schemes import SchemeRow
from kbq.results.categories import SchemeSettings

OF_LABELS = ("numbering", "marc_field", "marc_source", "subdivisions")  # settings that decide them


def set_settings(tx: Tx, scheme_name: str | None, settings: Mapping[str, object]) -> SchemeSettings:
    lock_catalog(tx)
    return change_settings(tx, choose_scheme_row(tx, scheme_name), settings)


def change_settings(tx: Tx, old: SchemeRow, settings: Mapping[str, object]) -> SchemeSettings:
    """It makes no new version: the categories stay as they are."""
    changed = {name: value for name, value in settings.items() if getattr(old, name) != value}
    new = schemes.change(tx, old.id, **changed) if changed else old
    warning = None
    if "language" in changed:
        stored = schemes.categories_of(tx, old.id).values()
        renamed = [
            category.id
            for category in stored
            if category.name_in(old.language) != category.name_in(new.language)
        ]
        tag_states.touch(tx, old.id, with_subdivided(tx, Scheme.read(tx, new), renamed))
        warning = language_warning(
            new.language,
            {code for category in stored if not category.retired for code in category.names()},
        )
    scheme = Scheme.read(tx, new)
    if changed.keys() & OF_LABELS:
        scheme = labelling.relabel_all(tx, scheme)
    if changed.keys() & {"marc_field", "marc_source"}:  # each tag is written otherwise
        tag_states.touch(tx, old.id, tag_states.in_use(tx, old.id))
    if changed.keys() & {"tagging", "broader", "subdivisions"}:
        refresh_tags(tx, scheme)
    warnings = [warning] if warning else []
    model = models.active(tx, old.id) if "tagging" in changed else None
    if model and model.data.tagging != new.tagging:
        warnings.append(
            f"Model {model.id} was trained for the other tagging, and its tags stay as they are. "
            "Run `kbq retrain`."
        )
    if "subdivisions" in changed and models.active(tx, old.id):
        warnings.append("The model was trained on other labels. Run `kbq retrain`.")
    return settings_of(new, warnings)


def settings_of(row: SchemeRow, warnings: list[str]) -> SchemeSettings:
    return SchemeSettings(
        scheme=row.name,
        version=row.version,
        categories=row.size,
        tagging=row.tagging,
        language=row.language,
        marc_field=row.marc_field,
        marc_source=row.marc_source,
        broader=row.broader,
        subdivisions=row.subdivisions,
        warnings=warnings,
    )


def language_warning(language: str | None, named: set[str]) -> str | None:
    """Return a warning, if the names state their languages and this is none of them."""
    if not language or not named or named & {"", language}:
        return None
    return (
        f'No category has a name in "{language}", so names stay in another language. '
        f"The scheme has: {', '.join(sorted(named))}."
    )


def refresh_tags(tx: Tx, scheme: Scheme) -> None:
    from kbq.catalog.models import targets  # it brings SciPy, which a first load does not need

    targets.refresh(tx, scheme)


def mark_grouping(tx: Tx, scheme_name: str | None, name: str, grouping: bool | None) -> str:
    """A change makes a new version, since models learn from it. Returns the category's id."""
    lock_catalog(tx)
    scheme = choose_scheme(tx, scheme_name)
    category = scheme.find_listed(name)
    row = scheme.row_of(category.id)
    schemes.mark_grouping(tx, row, grouping)
    if schemes.by_rows(tx, scheme.id, [row])[row].grouping != category.grouping:
        scheme = Scheme.read(tx, schemes.add_version(tx, scheme.name))
        scheme = labelling.relabel_all(tx, scheme)  # a heading gives way to its namesakes
        refresh_tags(tx, scheme)
    return category.id
