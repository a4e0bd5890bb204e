"""A paper's language and texts, as learning takes them."""

from typing import NamedTuple

from kbq import languages
from kbq.db import papers
from kbq.db.papers import Paper


class Text(NamedTuple):
    language: str | None  # None if the record does not say, and the text does not show it
    title: str
    body: str


def texts_of(paper: Paper) -> list[Text]:
    """The main version, which has the keywords and the full text, and then any translations."""
    body = "\n".join([paper.abstract, *filter(None, (paper.keywords, paper.full_text))])
    return [
        Text(language_of(paper), paper.title, body),
        *map(Text._make, papers.versions_of(paper)),
    ]


def language_of(paper: Paper | Text) -> str | None:
    """Papers that were stored before kbq knew of languages have none in their row."""
    return paper.language or (None if isinstance(paper, Text) else detected_language(paper))


def detected_language(paper: Paper) -> str | None:
    return languages.detect(f"{paper.title} {paper.abstract or paper.full_text}")
