"""Chooses the kinds of detail that a model reads, and those on which its promise may rest.

A scheme's own headings are the answer, and so is whatever has been derived from them.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain

from kbq.catalog.papers import paper_details
from kbq.catalog.schemes.subject_matching import SubjectMatcher
from kbq.db import schemes
from kbq.db.engine import Tx
from kbq.db.papers import Paper
from kbq.details import CLASSES, HEADINGS, SCHEMES, Detail, field_of, short_name
from kbq.formats import marc_vocabularies as marc
from kbq.records import match_key
from kbq.subjects import Giver, from_givers, parts_of, unpacked

RARER = 4  # how many times, among new records, for a field to be the cataloguers' own
_LEAST_PAPERS, _LEAST_SHARE, _MOST_KINDS = 20, 0.02, 12
_OWN_SHARE = 0.01  # of a kind's values that are labels, for it to be the scheme's own
_COPIED_SHARE = 0.5  # of its values that repeat the scheme's headings, for it to be derived
_USUAL_SHARE = 0.6  # of the records, that have all the usual kinds
# What catalogues make from a vocabulary by machine, or translate from it.
_DERIVED = {marc.LCSH: (marc.FAST, "lcshac", "cash", "rvm", "bidex"), marc.DEWEY: ("sdnb",)}


def shares(details_of_papers: Sequence[Iterable[Detail]]) -> dict[str, float]:
    counts = Counter(kind for own in details_of_papers for kind in {detail.kind for detail in own})
    return {kind: count / len(details_of_papers) for kind, count in sorted(counts.items())}


def choose(
    tx: Tx,
    matcher: SubjectMatcher,
    newest_labelled: Sequence[Paper],
    fields: Collection[str],
    new: Mapping[str, float],
) -> tuple[list[str], list[str]]:
    """Returns the kinds to read, and those of them that most records have.

    `new` has the share of the new records that have each kind, or is empty if there are too few.
    """
    labelled = shares(paper_details.of_papers(tx, newest_labelled))
    answers = _answers(tx, matcher, newest_labelled)
    least = max(_LEAST_SHARE, _LEAST_PAPERS / max(len(newest_labelled), 1))
    fit = {
        kind: min(share, new.get(kind, 0) if new else 1)
        for kind, share in labelled.items()
        if field_of(kind) in fields and kind not in answers and share >= least
    }
    commonest = sorted(fit, key=lambda kind: -fit[kind])
    read = [kind for kind in commonest if RARER * fit[kind] >= labelled[kind]][:_MOST_KINDS]
    usual, together = [], 1.0
    # A paper's row does not show its labels, and its threshold has to follow from the row.
    for kind in (kind for kind in read if field_of(kind) != SCHEMES):
        if (together := together * fit[kind]) >= _USUAL_SHARE:
            usual.append(kind)
    return sorted(read), sorted(usual)


def _answers(tx: Tx, matcher: SubjectMatcher, labelled: Sequence[Paper]) -> set[str]:
    """Returns the kinds that would give the scheme's subjects away."""
    given = [from_givers(unpacked(paper.subjects), Giver.CATALOGUER) for paper in labelled]
    matcher.prepare(chain.from_iterable(given))
    values, own, copied = Counter[str](), Counter[str](), Counter[str]()
    for paper, subjects in zip(labelled, given, strict=True):
        headings = [s for s in subjects if matcher.row_of(s) or matcher.is_of_vocabulary(s)]
        own.update(map(paper_details.kind_of, headings))
        parts = {match_key(part) for heading in headings for part in heading.parts}
        for kind, value in paper_details.of_record(paper):
            values[kind] += 1
            copied[kind] += field_of(kind) == HEADINGS and match_key(parts_of(value)[0]) in parts
    kinds = {kind for kind, count in values.items() if own[kind] >= _OWN_SHARE * count}
    vocabularies = set(map(short_name, kinds))
    vocabularies.update(code for source in list(vocabularies) for code in _DERIVED.get(source, ()))
    kinds.update(kind for kind, count in values.items() if copied[kind] >= _COPIED_SHARE * count)
    vocabularies.update(map(short_name, kinds))
    kinds.update(f"{field}:{code}" for field in (CLASSES, HEADINGS) for code in vocabularies)
    for other in schemes.all_schemes(tx):
        vocabulary = marc.Place.of(other.marc_field, other.marc_source).vocabulary
        if other.id == matcher.scheme.id or vocabulary in vocabularies - {marc.LOCAL}:
            kinds.add(paper_details.of_scheme(other.name))
    return kinds
