"""Finds the subjects in the stored records from which a scheme of one vocabulary is derived."""

from collections import Counter
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from kbq.catalog.schemes.scheme import Scheme, every_scheme
from kbq.catalog.schemes.subject_matching import SubjectMatcher
from kbq.db import papers
from kbq.db.engine import Tx
from kbq.db.schemes import SchemeRow
from kbq.errors import ConflictError, first_few
from kbq.formats import marc_vocabularies as marc
from kbq.formats.marc_vocabularies import Place
from kbq.subjects import Giver, Subject, unpacked

_KEYWORDS = "keywords"  # as a source code
_KEYWORDS_PER_HEADING = 5  # at which a repository's few headings are not its scheme


class Origin(NamedTuple):
    """What subjects have in common that come from the same place in their records."""

    giver: Giver
    field: str
    vocabulary: str

    @classmethod
    def of(cls, subject: Subject) -> "Origin":
        return cls(subject.giver, subject.field, subject.vocabulary)

    @property
    def is_marc(self) -> bool:
        return self.field.isdigit()


@dataclass(frozen=True)
class GivenSubjects:
    scheme: SchemeRow  # with the MARC field in which they stand
    origins: Set[Origin]
    found: Counter[Origin]  # of all the subjects in the library

    def by_paper(self, tx: Tx) -> Iterator[list[Subject]]:
        """A subject that names no vocabulary is left to any other scheme that has it."""
        others = [SubjectMatcher(other) for other in every_scheme(tx) if other.id != self.scheme.id]
        origins: Set[tuple[Giver, str, str]] = self.origins
        for page in papers.subject_pages(tx):
            taken = [
                [
                    subject
                    for subject in unpacked(stored)
                    if (subject.giver, subject.field, subject.vocabulary) in origins
                ]
                for _, stored in page
            ]
            unnamed = set(filter(_is_unnamed, chain.from_iterable(taken))) if others else set()
            for other in others:
                other.prepare(unnamed)
            theirs = {subject for subject in unnamed for other in others if other.row_of(subject)}
            for subjects in taken:
                yield [subject for subject in subjects if subject not in theirs]

    def missing(self) -> ConflictError:
        source = self.scheme.marc_source
        named = Counter[str]()
        for origin, number in self.found.items():
            if origin.giver is Giver.CATALOGUER and origin.vocabulary not in ("", source):
                named[origin.vocabulary] += number
        codes = [code for code, _ in named.most_common()]
        if any(not origin.vocabulary for origin in self.found if origin.giver is not Giver.KBQ):
            codes.append(marc.LOCAL)
        codes = [code for code in dict.fromkeys(codes) if code != source]
        hint = f"The records have: {first_few(codes)}." if codes else "Run `kbq ingest FILE` first."
        return ConflictError(f'No cataloguer has given a subject from "{source}". {hint}')


def given_subjects(tx: Tx, scheme: SchemeRow) -> GivenSubjects:
    """Takes those that name the scheme's vocabulary, and others where a library names none."""
    found = Counter[Origin]()
    for page in papers.subject_pages(tx):
        found.update(Origin.of(subject) for _, stored in page for subject in unpacked(stored))

    def where(giver: Giver, condition: Callable[[Origin], bool]) -> Counter[Origin]:
        return Counter(
            {key: n for key, n in found.items() if key.giver is giver and condition(key)}
        )

    def named_in(field: str | None) -> Counter[Origin]:
        matcher = SubjectMatcher(Scheme.read(tx, replace(scheme, marc_field=field)))
        return where(
            Giver.AUTHOR if field == marc.KEYWORDS else Giver.CATALOGUER,
            lambda origin: (
                (
                    origin.field.endswith(f".{code}")
                    or matcher.is_of_vocabulary(Subject("", **origin._asdict()))
                )
                and (origin.field != marc.GENRES or field == marc.GENRES)
            ),
        )

    code = Place.of(scheme.marc_field, scheme.marc_source).vocabulary
    field, named = scheme.marc_field, named_in(scheme.marc_field)
    if field is None:
        # Genres, call numbers and a library's own headings have fields of their own.
        own = where(Giver.CATALOGUER, lambda origin: _may_hold(origin, code))
        for origin, number in own.most_common(1):
            if origin not in named and number > named.total():
                field, named = origin.field, named_in(origin.field)
        if not named and code in (marc.LOCAL, _KEYWORDS) and (free := named_in(marc.KEYWORDS)):
            field, named = marc.KEYWORDS if any(key.is_marc for key in free) else None, free
    unnamed = where(Giver.CATALOGUER, _is_unnamed)
    taken = named + unnamed if unnamed.total() > named.total() else named
    keywords = where(Giver.AUTHOR, _is_unnamed)
    are_most = keywords.total() > _KEYWORDS_PER_HEADING * taken.total()
    if code == _KEYWORDS or (are_most and not marc.is_known(code)):
        taken += keywords
    taken = taken or where(Giver.AUTHOR, lambda origin: origin.vocabulary == code)  # publishers'
    return GivenSubjects(replace(scheme, marc_field=field), set(taken), found)


def _is_unnamed(subject: Subject | Origin) -> bool:
    return not (subject.is_marc or subject.vocabulary)


def _may_hold(origin: Origin, code: str) -> bool:
    if not marc.FOR_TAGS.fullmatch(origin.field):
        return False
    is_local = code == marc.LOCAL and not origin.vocabulary and origin.field.startswith("69")
    return origin.vocabulary == code or is_local
