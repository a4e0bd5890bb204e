"""Finds whole headings among the papers' labels and tags."""

from collections.abc import Collection

from kbq.catalog.schemes.scheme import Scheme
from kbq.db import labels, tag_states
from kbq.db.engine import Tx


def labelled_with(tx: Tx, scheme: Scheme, tag: str) -> dict[int, list[str]]:
    """Returns the labels of the papers that have just this whole heading among them."""
    found = scheme.labels_of(tx, labels.papers_with(tx, scheme.row_of(scheme.split(tag)[0])))
    return {paper_id: tags for paper_id, tags in found.items() if tag in tags}


def with_subdivided(tx: Tx, scheme: Scheme, main_ids: Collection[str]) -> list[str]:
    """Returns these, and the papers' tags that are one of them with subdivisions."""
    if not (scheme.subdivisions and (wanted := set(main_ids))):
        return list(main_ids)
    in_use = scheme.headings.read(tag_states.in_use(tx, scheme.id))
    return list(wanted.union(tag for tag, whole in in_use.items() if whole.main.id in wanted))
