"""Recognises kbq's own tags among a record's subjects, by whatever road they have come back."""

from collections.abc import Collection, Iterable, Sequence

from msgspec import structs

from kbq.catalog.schemes.subject_matching import SubjectMatcher
from kbq.db import papers, written_tags
from kbq.db.engine import Tx
from kbq.db.papers import Paper
from kbq.db.written_tags import NOT_BY_KBQ, Fate, WrittenTag
from kbq.formats.papers import dspace
from kbq.records import Record
from kbq.subjects import CATEGORIES, Giver, Subject, unpacked

_HAS_GONE = (Fate.REMOVED, Fate.GONE, Fate.RESTORED)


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
                return structs.replace(subject, giver=Giver.CATALOGUER, ids=(), mark="")
        return subject

    def _with_returned(
        self, matcher: SubjectMatcher, subjects: list[Subject], record: Record, paper: Paper
    ) -> list[Subject]:
        scheme = matcher.scheme
        written = [
            t for t in self._written.get(scheme.id, {}).get(paper.id, ()) if t.output != NOT_BY_KBQ
        ]
        here = {tag.category: tag for tag in written if tag.catalogue == record.catalogue}
        gone_out = {
            *self._exported.get(scheme.id, {}).get(paper.id, ()),
            *(t.category for t in written),
        }
        for category in map(scheme.category, sorted(gone_out)):
            places = [at for at, s in enumerate(subjects) if matcher.spells(category, s)]
            # Beside the one with kbq's mark, any other is a person's.
            places = [at for at in places if subjects[at].mark] or places
            known = {s.giver for s in unpacked(paper.subjects) if matcher.spells(category, s)}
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
    if written and subject.field in (written.field, CATEGORIES):
        return Giver.UNKNOWN if written.fate in _HAS_GONE else Giver.KBQ
    if written or subject.giver in known or Giver.CATALOGUER in known:
        return subject.giver
    return Giver.KBQ


def _is_new_in_dspace(subject: Subject, record: Record, paper: Paper | None) -> bool:
    """What kbq's field held when the item first came may be the tags of an earlier library."""
    if paper is None or record.namespace != dspace.SYSTEM:
        return False
    at_first = (s.text for s in unpacked(paper.subjects) if s.giver is Giver.UNKNOWN)
    return dspace.SYSTEM in papers.origin_of(paper) and subject.text not in at_first
