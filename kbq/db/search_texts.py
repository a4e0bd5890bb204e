"""Each paper's text as it is searched. It is folded here, so that both databases agree."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from sqlalchemy import ColumnElement, and_, exists, or_

from kbq.db.engine import Tx, insert_rows
from kbq.db.schema import papers, search_texts
from kbq.records import doi_in

# People spell these out, or leave off the mark: Müller is typed as Mueller and as Muller.
_SPELT_OUT = {"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"}
_HAS_TWO_SPELLINGS = re.compile(f"[{''.join(_SPELT_OUT)}]")
# The letters and signs that Unicode does not take apart.
_PLAIN = {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "’": "'"}
_PLAIN |= dict.fromkeys("\u2010\u2013\u2014", "-")
_ACCENTS = re.compile("[\u0300-\u036f]")
_TERM = re.compile(r'["“”„«»]([^"“”„«»]+)["“”„«»]|(\S+)')
_AROUND_A_WORD = ",;:.!?()[]'\"“”„«»‘’/&"
_LEAST_WITHOUT_MARKS = 5  # letters; "Öl" as "ol" would be found everywhere


def store(tx: Tx, texts: Iterable[tuple[int, str]]) -> None:
    """Takes row ids, each with all of the paper's text that a search should find."""
    rows = [(paper_id, _searchable(text)) for paper_id, text in texts]
    insert_rows(tx, search_texts, rows, existing="replace")


def stored() -> ColumnElement[bool]:
    return exists().where(search_texts.c.paper_id == papers.c.id)


def matching(query: str) -> ColumnElement[bool]:
    """Selects the papers that have each word or quoted phrase, also inside a longer word."""
    text = search_texts.c.text
    wanted = (
        or_(*(text.contains(spelling, autoescape=True) for spelling in _spellings(term)))
        for term in list(_terms(query)) or [query]
    )
    return exists().where(search_texts.c.paper_id == papers.c.id, and_(*wanted))


def _terms(query: str) -> Iterator[str]:
    for phrase, word in _TERM.findall(doi_in(query) or query):
        term = phrase or word.strip(_AROUND_A_WORD)
        if _without_marks(term).strip():
            yield (doi_in(term) or term).strip()


def _spellings(term: str) -> list[str]:
    lowered = term.casefold()
    plain = [_without_marks(lowered)] if len(term) >= _LEAST_WITHOUT_MARKS else []
    return list(dict.fromkeys([_spelt_out(lowered), *plain]))


def _searchable(text: str) -> str:
    lowered = text.casefold()
    if not _HAS_TWO_SPELLINGS.search(lowered):
        return _without_marks(lowered)
    marked = (word for word in dict.fromkeys(lowered.split()) if not word.isascii())
    twins = " ".join(filter(_HAS_TWO_SPELLINGS.search, marked))
    return f"{_spelt_out(lowered)}\n{_without_marks(twins)}"


def _spelt_out(text: str) -> str:
    for letter, spelling in _SPELT_OUT.items():
        text = text.replace(letter, spelling)
    return _without_marks(text)


def _without_marks(text: str) -> str:
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).lower()
        for letter, plain in _PLAIN.items():
            text = text.replace(letter, plain)
    return text.replace("-", " ")
