"""What a stored paper becomes when a record of it arrives."""

import hashlib
import json
from collections.abc import Sequence

from kbq.catalog.papers.texts import detected_language, free_keywords
from kbq.db import papers
from kbq.db.bulk import from_lines, to_lines
from kbq.db.papers import Paper
from kbq.records import Record
from kbq.subjects import Giver, Subject, parts_of, unpacked
from kbq.text import storable


def merged(old: Paper, record: Record, subjects: Sequence[Subject], stored: str) -> Paper:
    """A field that the record lacks, or leaves empty, keeps its stored value.

    `subjects` are all that the record has, and `stored` those that the paper is to keep.
    """
    new = old._replace(
        deleted=False,
        origin=_origin(old, record),
        date=record.date or old.date,
        subjects=stored,
        keywords=_keywords(old, record, [*subjects, *unpacked(stored)]),
        title=record.title or old.title,
        abstract=record.abstract or old.abstract,
        authors=to_lines(record.authors) if record.authors else old.authors,
        source=record.source or old.source,
        full_text=record.full_text or old.full_text,
    )
    language = record.language or _language(old, new)
    if versions := record.versions or papers.versions_of(old):
        others = (one for one in versions if one.language != language)
        new = new._replace(versions=papers.packed_versions(others))
    content = _content(new)
    if not old.content_hash or content != _content(old):
        content_hash = _hash(content)
    elif old.language and language != old.language:  # models would now read the same text anew
        content_hash = _hash(f"{content}\n{language}")
    else:
        content_hash = old.content_hash
    return new._replace(language=language, content_hash=content_hash, characters=len(content))


def _keywords(old: Paper, record: Record, subjects: Sequence[Subject]) -> str:
    """Returns them less the headings among them, and less the tags that kbq sees again."""
    if not record.keywords:
        return old.keywords
    known = from_lines(old.keywords)
    free = {subject.text for subject in subjects if subject.giver is Giver.AUTHOR}
    others = {subject.text for subject in subjects if subject.giver is not Giver.KBQ}
    returned = {subject.text for subject in subjects} - others - set(known)
    subdivided = {text for text in others - free if len(parts_of(text)) > 1}
    return to_lines(word for word in record.keywords if word not in returned | subdivided)


def _language(old: Paper, new: Paper) -> str | None:
    """Where the record states none, a detected one follows the text, and a stated one stays."""
    if (old.title, old.abstract, old.full_text) == (new.title, new.abstract, new.full_text):
        return old.language
    if old.language and old.language != detected_language(old):
        return old.language
    return detected_language(new)


def _content(paper: Paper) -> str:
    """Empty parts leave no trace, so that a paper of any earlier release keeps its hash."""
    further = filter(None, (paper.versions, paper.full_text))
    return "\n".join((paper.title, paper.abstract, free_keywords(paper), *further))


def _hash(content: str) -> int:
    return int.from_bytes(hashlib.blake2b(content.encode(), digest_size=8).digest(), signed=True)


def _origin(old: Paper, record: Record) -> str:
    if not record.origin:
        return old.origin
    both = papers.origin_of(old) | record.origin
    return storable(json.dumps(both, sort_keys=True, ensure_ascii=False))
