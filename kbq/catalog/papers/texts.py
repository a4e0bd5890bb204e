"""A paper's language and texts, as learning takes them."""

from collections.abc import Collection
from typing import NamedTuple

from kbq import languages
from kbq.catalog.papers import paper_details
from kbq.db import papers
from kbq.db.engine import from_lines, to_lines
from kbq.db.papers import Paper
from kbq.details import USUAL
from kbq.records import TEXT_FIELDS, match_key
from kbq.subjects import Giver, from_givers, parts_of, unpacked


class Text(NamedTuple):
    language: str | None  # None if the record does not say, and the text does not show it
    title: str
    body: str


def texts_of(paper: Paper) -> list[Text]:
    """Return the main version, with the keywords and the full text, and then any translations."""
    body = "\n".join([paper.abstract, *filter(None, (free_keywords(paper), paper.full_text))])
    return [
        Text(paper.language, paper.title, body),
        *map(Text._make, papers.versions_of(paper)),
    ]


def free_keywords(paper: Paper) -> str:
    """Returns the keywords that repeat no part of a heading, which they would give away."""
    if not paper.keywords:
        return ""
    headings = from_givers(unpacked(paper.subjects), Giver.CATALOGUER)
    taken = {match_key(part) for heading in headings for part in heading.parts}
    undivided = (word for word in from_lines(paper.keywords) if len(parts_of(word)) == 1)
    return to_lines(word for word in undivided if not taken or match_key(word) not in taken)


def fields_of(
    paper: Paper, read: Collection[str] = TEXT_FIELDS, usual: Collection[str] = ()
) -> str:
    """Names the set of fields whose threshold applies to it, with spaces between them.

    It has the texts that are read and present, and `USUAL` if the paper has all those kinds.
    """
    present = {
        "title": paper.title,
        "abstract": paper.abstract or paper.full_text,
        "keywords": "keywords" in read and free_keywords(paper),
    }
    texts = [field for field in TEXT_FIELDS if field in read and present[field]]
    has_usual = usual and {kind for kind, _ in paper_details.of_record(paper)}.issuperset(usual)
    return " ".join([*texts, USUAL] if texts and has_usual else texts)


def detected_language(paper: Paper) -> str | None:
    return languages.detect(f"{paper.title} {paper.abstract or paper.full_text}")
