"""What a stored paper becomes when a record of it arrives."""

import hashlib
import json

from kbq.catalog.papers.texts import detected_language
from kbq.db import papers
from kbq.db.bulk import to_lines
from kbq.db.papers import Paper
from kbq.records import AT_FIRST, Record
from kbq.text import storable


def merged(old: Paper, record: Record, subjects: str) -> Paper:
    """A field that the record does not have keeps its stored value."""
    new = old._replace(
        deleted=False,
        origin=_origin(old, record),
        date=record.date or old.date,
        subjects=subjects,
        keywords=old.keywords if record.keywords is None else to_lines(record.keywords),
        title=old.title if record.title is None else record.title,
        abstract=old.abstract if record.abstract is None else record.abstract,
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
    return "\n".join((paper.title, paper.abstract, paper.keywords, *further))


def _hash(content: str) -> int:
    return int.from_bytes(hashlib.blake2b(content.encode(), digest_size=8).digest(), signed=True)


def _origin(old: Paper, record: Record) -> str:
    if not record.origin:
        return old.origin
    stored = papers.origin_of(old)
    both = stored | record.origin | ({AT_FIRST: stored[AT_FIRST]} if AT_FIRST in stored else {})
    return storable(json.dumps(both, sort_keys=True, ensure_ascii=False))
