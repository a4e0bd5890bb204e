"""What a decision means today, when its record's subjects may match other categories than then."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import orjson

from kbq.catalog.schemes.scheme import Scheme
from kbq.catalog.schemes.subject_matching import SubjectMatcher
from kbq.db.decisions import Decision
from kbq.db.papers import Paper
from kbq.subjects import Subject, heading_key, name_kind, unpacked


def stated_codes(scheme: Scheme, decision: Decision) -> dict[str, str]:
    """Returns by today's tags the subfields that a reviewer gave to subdivisions."""
    return {scheme.successor_of(tag) or tag: codes for tag, codes in decision.stated_codes.items()}


def cataloguers_tags(matcher: SubjectMatcher, subjects: Sequence[Subject]) -> dict[Subject, str]:
    given = matcher.labelling(subjects) if matcher.catalogues(subjects) else []
    return {subject: tag for subject in given if (tag := matcher.category_id(subject))}


def subjects_to_store(tags: Mapping[Subject, str]) -> str:
    """These are what a decision judges: it rejects each whose tag is not among its categories."""
    return orjson.dumps({_key(subject): tag for subject, tag in tags.items()}).decode()


def rejected(decision: Decision, tags: Mapping[Subject, str]) -> dict[Subject, str]:
    """Returns those of the subjects that the reviewer had before them, and left out."""
    judged = decision.judged_subjects
    left_out = {key for key, tag in judged.items() if tag not in decision.categories}
    return {subject: tag for subject, tag in tags.items() if _key(subject) in left_out}


def tags_today(scheme: Scheme, decision: Decision, tags: Mapping[Subject, str]) -> list[str]:
    """A tag that kept a subject follows that subject, and any that nobody has judged are added."""
    if not (tags and decision.subjects):
        return scheme.successors_of(decision.categories)
    judged, by_former_tag = decision.judged_subjects, defaultdict[str | None, list[str]](list)
    for subject, tag in tags.items():
        by_former_tag[judged.get(_key(subject))].append(tag)
    chosen = chain.from_iterable(by_former_tag.get(tag, [tag]) for tag in decision.categories)
    refused = scheme.successors_of(set(judged.values()).difference(decision.categories))
    unjudged = (tag for tag in by_former_tag[None] if tag not in refused)
    return scheme.successors_of([*chosen, *unjudged])


def of_papers(
    scheme: Scheme, decided: Mapping[int, Decision], page: Iterable[Paper]
) -> dict[int, list[str]]:
    """Returns today's tags by row id, for those of the papers that have a decision."""
    matcher = SubjectMatcher(scheme)
    subjects = {paper.id: unpacked(paper.subjects) for paper in page if paper.id in decided}
    matcher.prepare(chain.from_iterable(subjects.values()))
    return {
        paper_id: tags_today(scheme, decided[paper_id], cataloguers_tags(matcher, given))
        for paper_id, given in subjects.items()
    }


def _key(subject: Subject) -> str:
    """It is the same in whichever format or punctuation the record comes again."""
    return f"{name_kind(subject.form)} {heading_key(subject.text)}"
