"""Derives anew, after the tables have been migrated, all that follows from today's rules."""

from kbq.catalog.models import targets
from kbq.catalog.papers import labelling
from kbq.catalog.papers.texts import detected_language
from kbq.catalog.schemes import matching
from kbq.catalog.schemes.scheme import Scheme, every_scheme
from kbq.db import models, papers, schemes, search_texts
from kbq.db.engine import Tx


def rederive(tx: Tx) -> list[str]:
    """Returns what the library's admin has to know of it."""
    warnings = []
    _detect_languages(tx)
    for page in papers.pages(tx, ~search_texts.stored()):
        papers.make_searchable(tx, page)
    for scheme in every_scheme(tx):
        if numbering := scheme.numbering is None and matching.numbering_of(scheme.live):
            scheme = Scheme.read(tx, schemes.change(tx, scheme.id, numbering=numbering))
        labelling.relabel_all(tx, scheme)
    for scheme in every_scheme(tx):
        before = models.active(tx, scheme.id)
        targets.refresh_all(tx, scheme)
        if (model := models.active(tx, scheme.id)) is None or model.target is None:
            continue
        named = f'Model {model.id} of the scheme "{scheme.name}"'
        was_unmet = before and before.target and before.target.threshold is None
        if model.target.outcome == "outdated" or (model.target.threshold is None and not was_unmet):
            warnings.append(f"{named}: {model.target.promise}")
        elif before and before.target is None:
            warnings.append(f"{named} now has a precision target. {model.target.promise}")
    return warnings


def _detect_languages(tx: Tx) -> None:
    """Version 0.1 stored no paper's language."""
    for page in papers.pages(tx, papers.without_language()):
        detected = (paper._replace(language=detected_language(paper)) for paper in page)
        papers.revise(tx, [paper for paper in detected if paper.language])
