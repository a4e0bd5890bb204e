"""Chooses the kinds of detail that a model reads, and those on which its promise may rest.

A scheme's own headings are the answer, and so is whatever has been derived from them.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain

from kbq.catalog.papers import paper_details
from kbq.catalog.schemes.scheme import every_scheme
from kbq.catalog.schemes.subject_matching import SubjectMatcher
from kbq.db.engine import Tx
from kbq.db.papers import Paper
from kbq.details import CLASSES, HEADINGS, SCHEMES, Detail, field_of, short_name
from kbq.formats import marc_vocabularies as marc
from kbq.records import match_key
from kbq.subjects import Subject, parts_of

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
    given = list(map(paper_details.subjects_of, labelled))
    matcher.prepare(chain.from_iterable(given))
    values, copied, headings = Counter[str](), Counter[str](), list[Subject]()
    for paper, subjects in zip(labelled, given, strict=True):
        own = [s for s in subjects if matcher.row_of(s) or matcher.is_of_vocabulary(s)]
        headings += own
        gists = {_gist(paper_details.kind_of(s), part) for s in own for part in s.parts}
        gists.update(match_key(part) for subject in own for part in subject.parts)
        for kind, value in paper_details.of_record(paper):
            values[kind] += 1
            copied[kind] += field_of(kind) in (CLASSES, HEADINGS) and _gist(kind, value) in gists
    labels = Counter(map(paper_details.kind_of, headings))
    kinds = {kind for kind, count in values.items() if labels[kind] >= _OWN_SHARE * count}
    vocabularies = set(map(short_name, kinds))
    vocabularies.update(code for source in list(vocabularies) for code in _DERIVED.get(source, ()))
    kinds.update(kind for kind, count in values.items() if copied[kind] >= _COPIED_SHARE * count)
    kinds.update(f"{field}:{code}" for field in (CLASSES, HEADINGS) for code in vocabularies)
    telling = {*headings, *(s for own in given for s in own if paper_details.kind_of(s) in kinds)}
    for other in map(SubjectMatcher, every_scheme(tx)):
        if other.scheme.id == matcher.scheme.id or _is_labelled_by(other, given, telling):
            kinds.add(paper_details.of_scheme(other.scheme.name))
    return kinds


def _gist(kind: str, value: str) -> str:
    """A copy of a class number may be cut short, or go on as a call number."""
    return match_key(value[:3] if field_of(kind) == CLASSES else parts_of(value)[0])


def _is_labelled_by(
    other: SubjectMatcher, given: Sequence[Sequence[Subject]], telling: Collection[Subject]
) -> bool:
    other.prepare(chain.from_iterable(given))
    from_them = [subject in telling for own in given for subject in other.labelling(own)]
    return sum(from_them) > _OWN_SHARE * len(from_them)
