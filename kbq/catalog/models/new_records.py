"""What the library's uncatalogued records look like, since a model is measured for their sake.

Whatever catalogued records have and new ones lack would flatter a model.
"""

import math
import random
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from kbq.catalog.models import chosen_details, encoders
from kbq.catalog.models.documents import without_answers
from kbq.catalog.papers import paper_details
from kbq.catalog.papers.texts import fields_of
from kbq.catalog.schemes.scheme import Scheme
from kbq.db import labels, papers
from kbq.db.engine import Database, Tx
from kbq.db.papers import Paper, read_in_batches
from kbq.details import FURTHER, KEYWORDS, USUAL, Detail
from kbq.learning.text.documents import Documents
from kbq.records import TEXT_FIELDS
from kbq.results.models import Reading

_SAMPLE, _LEAST_NEW, _LEAST_LABELLED = 4000, 10, 30
_ENOUGH_WITH_KEYWORDS = 0.2  # of the newest labelled papers, to prove a promise on
_MOST_WITHOUT_TITLE = 1000  # such records are rare, so fewer held-out papers stand in for them


def field_shares(tx: Tx, scheme_id: int) -> dict[str, float]:
    """Returns how many new records have each text and kind of detail, or nothing if too few."""
    is_new = ~labels.labelled(scheme_id) & ~labels.catalogued(scheme_id)
    sample = papers.by_ids(tx, encoders.sample(tx, _SAMPLE, is_new))
    if len(sample) < _LEAST_NEW:
        return {}
    details = chosen_details.shares(paper_details.of_papers(tx, sample))
    return _shares(map(fields_of, sample)) | details


def unread_fields(newest_labelled: Sequence[Paper], new: Mapping[str, float]) -> list[str]:
    """Keywords are left unread where no promise could be proven with them, or they are a leak."""
    if len(newest_labelled) < _LEAST_LABELLED:
        return []
    share = _shares(map(fields_of, newest_labelled))["keywords"]
    is_leak = chosen_details.RARER * new.get("keywords", 1) < share
    return ["keywords"] if share < _ENOUGH_WITH_KEYWORDS or is_leak else []


def whole_fields(paper: Paper, details: Iterable[Detail], model: Reading) -> str:
    """Names all that a model has read of a labelled paper, whose document has these details."""
    fields = fields_of(paper, model.read_fields, model.usual_details)
    named = {KEYWORDS, *(model.usual_details if USUAL in fields else ())}
    has_further = not named.issuperset(kind for kind, _ in details)
    return f"{fields} {FURTHER}" if fields and has_further else fields


def thinned(whole: Sequence[str], new: Mapping[str, float], model: Reading, seed: int) -> list[str]:
    """Drops the held-out papers' fields at random, until each is as rare as in new records."""
    if not new:
        return list(whole)
    usual = math.prod(new.get(kind, 0) for kind in model.usual_details)
    others = (kind for kind in model.details if usual < 1 or kind not in model.usual_details)
    wanted = {**new, USUAL: usual, FURTHER: 1 - math.prod(1 - new.get(kind, 0) for kind in others)}
    generator, shares, found = random.Random(seed), _shares(whole), []
    for names in map(str.split, whole):
        kept = [name for name in names if generator.random() * shares[name] < wanted[name]]
        # Further details were tried only with all else.
        found.append(" ".join(kept if kept == names else (n for n in kept if n != FURTHER)))
    return found


def reductions(
    db: Database,
    scheme: Scheme,
    encoder_id: int | None,
    held_out: Sequence[tuple[int, str]],
    usual_details: Sequence[str],
) -> Iterator[tuple[str, list[int], Documents]]:
    """Yields each smaller set of fields, the places of the papers that have it, and their texts.

    The papers are given by their row ids and their `whole_fields`, oldest first.
    """
    places: dict[str, list[int]] = {}
    for place, (_, whole) in enumerate(held_out):
        for fields in _smaller_sets(whole.split()):
            places.setdefault(fields, []).append(place)
    for fields, having in places.items():
        having = having if "title" in fields else having[-_MOST_WITHOUT_TITLE:]
        read = fields.split()
        read = [*read[:-1], *usual_details] if read[-1] == USUAL else read
        parts = [
            encoders.embedded(
                db, encoder_id, [without_answers(paper, scheme) for paper in batch], read
            )[0]
            for batch in read_in_batches(db, [held_out[place][0] for place in having])
        ]
        vectors = [part.vectors for part in parts if part.vectors is not None]
        entries = [entry for part in parts for entry in part.entries]
        yield fields, having, Documents(entries, np.vstack(vectors) if vectors else None)


def _smaller_sets(fields: Collection[str]) -> Iterator[str]:
    """Every record has a title or an abstract."""
    for size in range(1, len(fields)):
        for subset in combinations(fields, size):
            if subset[0] in ("title", "abstract") and FURTHER not in subset:
                yield " ".join(subset)


def _shares(fields_of_papers: Iterable[str]) -> dict[str, float]:
    listed = list(fields_of_papers)
    counts = Counter(field for fields in listed for field in fields.split())
    return {field: counts[field] / max(len(listed), 1) for field in (*TEXT_FIELDS, USUAL, FURTHER)}
