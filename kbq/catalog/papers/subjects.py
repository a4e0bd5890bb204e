"""Decides which subjects a paper keeps when a record arrives, and which are kbq's own tags."""

from collections.abc import Collection, Iterable, Sequence, Set

from msgspec import structs

from kbq.catalog.schemes.subject_matching import SubjectMatcher
from kbq.db import papers, written_tags
from kbq.db.engine import Tx
from kbq.db.papers import Paper
from kbq.db.written_tags import NOT_BY_KBQ, Fate, WrittenTag
from kbq.formats.marc_vocabularies import EVIDENCE, is_local, stands_for
from kbq.formats.papers import dspace
from kbq.records import PLAIN_NAMESPACE, Record
from kbq.subjects import CATEGORIES, Giver, Subject, from_givers, unpacked

_NO_SCHEME = 0  # subjects that match nothing may be those of a scheme that is yet to be loaded
_EVIDENCE = -1  # a place code or a call number is no reason to drop those
Scope = tuple[int, Giver]  # a scheme's id, and one kind of giver in it
_HAS_GONE = (Fate.REMOVED, Fate.GONE, Fate.RESTORED)


def source_of(record: Record) -> str:
    return record.catalogue or ("" if record.namespace == PLAIN_NAMESPACE else record.namespace)


def of_record(record: Record, matchers: Sequence[SubjectMatcher]) -> list[Subject]:
    """Returns them as they are stored. A local field of MARC counts only if a scheme says so."""
    used, source = {matcher.scheme.marc_field for matcher in matchers}, source_of(record)
    return [
        structs.replace(subject, source=source) if source else subject
        for subject in record.subjects or ()
        if subject.field in used or subject.field in EVIDENCE or not is_local(subject.field)
    ]


def scopes(subjects: Iterable[Subject], matchers: Sequence[SubjectMatcher]) -> set[Scope]:
    return {(owner, subject.giver) for subject in subjects for owner in _owners(subject, matchers)}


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
    owners = tuple(matcher.scheme.id for matcher in matchers if matcher.row_of(subject))
    return owners or (_EVIDENCE if subject.field in EVIDENCE else _NO_SCHEME,)


class OwnTags:
    """What kbq has written or exported for some papers, in every scheme."""

    def __init__(
        self, tx: Tx, matchers: Sequence[SubjectMatcher], paper_ids: Collection[int]
    ) -> None:
        self._matchers = matchers
        scheme_ids = [matcher.scheme.id for matcher in matchers] if paper_ids else []
        self._written = {key: written_tags.of_papers(tx, key, paper_ids) for key in scheme_ids}
        self._exported = {key: written_tags.exported(tx, key, paper_ids) for key in scheme_ids}

    def attributed(
        self, subjects: Iterable[Subject], record: Record, paper: Paper | None
    ) -> list[Subject]:
        """Returns the record's subjects, each with its true giver."""
        found = [self._as_edited(subject) if subject.mark else subject for subject in subjects]
        for at, subject in enumerate(found):
            if subject.field == dspace.TAG_FIELD and not _is_new_in_dspace(subject, record, paper):
                found[at] = subject.given_by(Giver.UNKNOWN)
        if paper:
            for matcher in self._matchers:
                found = self._with_returned(matcher, found, record, paper)
        return found

    def _as_edited(self, subject: Subject) -> Subject:
        """A heading that a cataloguer has reworded or subdivided is theirs, whatever its mark."""
        for matcher in self._matchers:
            if (category := matcher.marked(subject.mark)) and not matcher.spells(category, subject):
                return structs.replace(subject, giver=Giver.CATALOGUER, ids=(), main_id="", mark="")
        return subject

    def _with_returned(
        self, matcher: SubjectMatcher, subjects: list[Subject], record: Record, paper: Paper
    ) -> list[Subject]:
        scheme = matcher.scheme
        written = [
            tag
            for tag in self._written.get(scheme.id, {}).get(paper.id, ())
            if tag.output != NOT_BY_KBQ
        ]
        here = {tag.category: tag for tag in written if tag.catalogue == record.catalogue}
        gone_out = {
            *self._exported.get(scheme.id, {}).get(paper.id, ()),
            *(tag.category for tag in written),
        }
        stored = unpacked(paper.subjects) if gone_out else []
        # A person's subject that stood there before is not kbq's tag, however it is spelled.
        before = from_givers(stored, Giver.CATALOGUER, Giver.AUTHOR)
        for category in map(scheme.category, sorted(gone_out)):
            places = [
                at
                for at, subject in enumerate(subjects)
                if matcher.spells(category, subject) and subject not in before
            ]
            # Beside the one with kbq's mark, any other is a person's.
            places = [at for at in places if subjects[at].mark] or places
            known = {subject.giver for subject in stored if matcher.spells(category, subject)}
            for at in places:
                giver = _giver(subjects[at], here.get(category.id), known)
                subjects[at] = subjects[at].given_by(giver)
        return subjects


def _giver(subject: Subject, written: WrittenTag | None, known: Collection[Giver]) -> Giver:
    """Tells who gave a subject that is one of kbq's tags for its paper.

    `written` is the tag as it went into this record's catalogue, and `known` has those who had
    given the paper that subject before.
    """
    if subject.mark or subject.giver in (Giver.KBQ, Giver.MACHINE):
        return Giver.MACHINE if subject.giver is Giver.MACHINE else Giver.KBQ
    if written and (subject.field == CATEGORIES or stands_for(written.field, subject.field)):
        return Giver.UNKNOWN if written.fate in _HAS_GONE else Giver.KBQ
    if written or subject.giver in known or Giver.CATALOGUER in known:
        return subject.giver
    return Giver.KBQ


def _is_new_in_dspace(subject: Subject, record: Record, paper: Paper | None) -> bool:
    """What kbq's field held when the item first came may be the tags of an earlier library."""
    if paper is None or record.namespace != dspace.SYSTEM:
        return False
    at_first = (stored.text for stored in unpacked(paper.subjects) if stored.giver is Giver.UNKNOWN)
    return dspace.SYSTEM in papers.origin_of(paper) and subject.text not in at_first
