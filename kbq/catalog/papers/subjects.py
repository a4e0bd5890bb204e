"""Which of a paper's stored subjects a new record of it replaces."""

from collections.abc import Iterable, Sequence, Set

from msgspec import structs

from kbq.catalog.schemes.subject_matching import SubjectMatcher
from kbq.formats.marc_vocabularies import is_local
from kbq.records import PLAIN_NAMESPACE, Record
from kbq.subjects import Giver, Subject

_NO_SCHEME = 0  # subjects that match nothing may be those of a scheme that is yet to be loaded
Scope = tuple[int, Giver]  # a scheme's id, and one kind of giver in it


def source_of(record: Record) -> str:
    return record.catalogue or ("" if record.namespace == PLAIN_NAMESPACE else record.namespace)


def of_record(record: Record, matchers: Sequence[SubjectMatcher]) -> list[Subject]:
    """Returns them as they are stored. A local field of MARC counts only if a scheme says so."""
    used, source = {matcher.scheme.marc_field for matcher in matchers}, source_of(record)
    return [
        structs.replace(subject, source=source) if source else subject
        for subject in record.subjects or ()
        if subject.field in used or not is_local(subject.field)
    ]


def scopes(subjects: Iterable[Subject], matchers: Sequence[SubjectMatcher]) -> set[Scope]:
    return {(owner, s.giver) for s in subjects for owner in _owners(s, matchers)}


def replaced(
    old: Sequence[Subject],
    new: Sequence[Subject],
    record: Record,
    scopes_of_file: Set[Scope],
    matchers: Sequence[SubjectMatcher],
) -> Sequence[Subject]:
    """A subject gives way to one of the same scheme and kind of giver, or to its source's silence.

    A catalogue's record is silent on purpose. So is any other that has the field, in the schemes
    that the rest of its file has subjects from.
    """
    if not old or list(old) == list(new):
        return new
    spoken_of, source, stay = scopes(new, matchers), source_of(record), []
    for subject in old:
        owners, outdated = _owners(subject, matchers), spoken_of
        if subject.source == source and record.subjects is not None:
            if record.catalogue or (record.has_no_subjects and not scopes_of_file):
                continue
            outdated = spoken_of | scopes_of_file
        if left := tuple(owner for owner in owners if (owner, subject.giver) not in outdated):
            stay.append(subject if left == owners else structs.replace(subject, schemes=left))
    both, fresh = [*new, *stay], set(new)
    is_same = set(both) == set(old) and [subject for subject in old if subject in fresh] == new
    return old if is_same else both


def _owners(subject: Subject, matchers: Sequence[SubjectMatcher]) -> tuple[int, ...]:
    return tuple(m.scheme.id for m in matchers if m.row_of(subject)) or (_NO_SCHEME,)
