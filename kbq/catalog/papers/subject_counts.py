"""Counts a record's subjects as a librarian would: once each, and only the scheme's own."""

from collections.abc import Sequence

from kbq.catalog.schemes import matching
from kbq.catalog.schemes.subject_matching import SubjectMatcher
from kbq.formats import marc_vocabularies as marc
from kbq.records import match_key
from kbq.subjects import Giver, Subject, from_givers

_SELDOM_LABELS = (marc.GENRES, *marc.EVIDENCE)  # only for a scheme that names them


def of_record(
    given: Sequence[Subject], matchers: Sequence[SubjectMatcher]
) -> tuple[int, list[str]]:
    """Returns how many subjects are labels, and those that should be and match no category."""
    subjects = from_givers(given, Giver.CATALOGUER, Giver.AUTHOR)
    labels: set[object] = set()
    known: set[str] = set()
    for matcher in matchers:
        labelling = set(matcher.labelling(given))
        for subject in subjects:
            if (row := matcher.row_of(subject)) is not None:
                # A record may give one heading by its name, by a synonym and by its id.
                if subject in labelling and _key(subject) not in known:
                    labels.add((matcher, row, *map(match_key, subject.parts[1:])))
                known.add(_key(subject))
    has_headings = bool(labels or from_givers(subjects, Giver.CATALOGUER))
    unmatched: dict[str, str] = {}
    for subject in subjects:
        if matchers:
            is_own = any(_is_own(matcher, subject, has_headings) for matcher in matchers)
        else:
            is_own = subject.field not in _SELDOM_LABELS
        if is_own and _key(subject) not in known:
            unmatched.setdefault(_key(subject), subject.text)
    return len(labels), list(unmatched.values())


def _is_own(matcher: SubjectMatcher, subject: Subject, has_headings: bool) -> bool:
    scheme = matcher.scheme
    if matcher.is_of_vocabulary(subject):
        return True
    is_named = bool(scheme.marc_source or scheme.marc_field)
    if subject.giver is Giver.AUTHOR:  # they are all that some repositories have
        return not (is_named or has_headings)
    if not (subject.is_marc or subject.vocabulary):
        return True
    if is_named or subject.field in _SELDOM_LABELS:
        return False
    # A scheme that names no vocabulary has either class numbers or headings.
    is_number = (
        marc.holds_numbers(subject.field) or subject.vocabulary in marc.CLASSIFICATIONS.values()
    )
    if scheme.numbering == matching.DEWEY:
        return subject.vocabulary == marc.DEWEY
    return is_number == bool(scheme.numbering) and "://" not in subject.text


def _key(subject: Subject) -> str:
    return "--".join(map(match_key, subject.parts))
