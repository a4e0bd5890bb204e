"""Papers as the learning code takes them."""

from collections.abc import Collection, Iterable, Sequence

from kbq.catalog.papers import paper_details
from kbq.catalog.papers.texts import Text, free_keywords, texts_of
from kbq.catalog.schemes.scheme import Scheme
from kbq.catalog.schemes.subject_matching import SubjectMatcher
from kbq.db.engine import Database, from_lines, to_lines
from kbq.db.papers import Paper
from kbq.details import KEYWORDS, Detail
from kbq.learning.text.documents import Document, Documents
from kbq.records import TEXT_FIELDS
from kbq.subjects import Giver, from_givers, unpacked

ALTERED = 0  # the hash of a paper with some text left out, for which no vector is stored
_COLUMNS = {"title": ("title",), "abstract": ("abstract", "full_text"), "keywords": ("keywords",)}


def documents_of(
    db: Database, batch: Sequence[Paper], fields: Collection[str] = TEXT_FIELDS
) -> Documents:
    """`fields` are those of the text, and kinds of detail."""
    return documents_of_reduced(db, [with_only(fields, paper) for paper in batch], fields)


def documents_of_reduced(
    db: Database, batch: Sequence[Paper], fields: Collection[str]
) -> Documents:
    """Takes papers that `with_only` has reduced to these fields already."""
    details: Sequence[Sequence[Detail]] = [()] * len(batch)
    if kinds := set(fields).difference(TEXT_FIELDS):
        with db.read() as tx:
            details = paper_details.of_papers(tx, batch, kinds)
    return Documents(
        [with_details(paper, own, fields) for paper, own in zip(batch, details, strict=True)]
    )


def with_details(paper: Paper, details: Sequence[Detail], fields: Collection[str]) -> Document:
    main, *others = texts_of(paper)
    translations = [document_of(_text_with_only(fields, text)) for text in others]
    keywords = (Detail(KEYWORDS, keyword) for keyword in from_lines(free_keywords(paper)))
    return Document(main.title, main.body, main.language, translations, [*details, *keywords])


def document_of(text: Text) -> Document:
    return Document(text.title, text.body, text.language)


def with_only(fields: Collection[str], paper: Paper) -> Paper:
    unread = [
        column
        for name, columns in _COLUMNS.items()
        if name not in fields
        for column in columns
        if getattr(paper, column)
    ]
    return paper._replace(content_hash=ALTERED, **dict.fromkeys(unread, "")) if unread else paper  # type: ignore[arg-type]


def without_answers(paper: Paper, scheme: Scheme) -> Paper:
    """A keyword that names one of the record's own labels would teach nothing but to copy it."""
    if not (
        paper.keywords and (answers := SubjectMatcher(scheme).labels(unpacked(paper.subjects)))
    ):
        return paper
    rows = scheme.match_each(from_lines(paper.keywords))
    keywords = to_lines(keyword for keyword, row in rows.items() if row not in answers)
    if keywords == paper.keywords:
        return paper
    return paper._replace(keywords=keywords, content_hash=ALTERED)


def unjudged_tags(paper: Paper, matcher: SubjectMatcher, labels: Iterable[str]) -> set[str]:
    """Returns kbq's tags that stand in its record beside its labels: neither right nor wrong."""
    if f'"{Giver.KBQ}"' not in paper.subjects:
        return set()
    own = from_givers(unpacked(paper.subjects), Giver.KBQ)
    return set(filter(None, map(matcher.category_id, own))).difference(labels)


def _text_with_only(fields: Collection[str], text: Text) -> Text:
    return Text(
        text.language,
        text.title if "title" in fields else "",
        text.body if "abstract" in fields else "",
    )
