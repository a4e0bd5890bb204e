"""The index by which a few categories are found without reading their scheme."""

import re
from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum
from operator import itemgetter

from sqlalchemy import Executable, delete, func, literal, select, union_all

from kbq.db.engine import Tx, among, batched, insert_rows
from kbq.db.schema import category_terms
from kbq.db.statements import built_once
from kbq.records import Category, match_key
from kbq.tokens import folded_bytes

_term = category_terms.c
_LONGEST = 120  # characters; whoever asks compares the whole text afterwards
_ADDRESS_END = re.compile(r"[/#](?=[^/#]*\d)([^/#]{6,100})$")
_INNER_WORDS = 5
_SHORTEST_INNER_WORD = 3
_BATCH = 50_000  # categories
_SCANNED = 2000  # terms of a role that a completion weighs, which bounds its time
# Letters whose stroke or ligature Unicode does not take for an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"}
)


class TermRole(IntEnum):
    """What a text is to a category, strongest first. The numbers are stored."""

    ID = 0
    URI = 1
    NAME = 2
    NOTATION = 3
    SYNONYM = 4
    FORMER_NAME = 5
    INNER_WORDS = 6  # a label from one of its later words on, for completion
    PARENT = 7  # the id of a broader category


# An id or an address that merely starts so says least.
_COMPLETED = (
    *(TermRole.NAME, TermRole.NOTATION, TermRole.SYNONYM, TermRole.FORMER_NAME),
    *(TermRole.INNER_WORDS, TermRole.ID, TermRole.URI),
)


def spellings(category: Category) -> Iterator[tuple[TermRole, str]]:
    """Yields all that a record may call the category."""
    yield TermRole.ID, category.id
    if category.uri:
        yield TermRole.URI, category.uri
    if category.notation:
        yield TermRole.NOTATION, category.notation
    if category.labels or category.synonyms:
        for label in category.all_labels():
            yield TermRole.NAME if label.kind == "preferred" else TermRole.SYNONYM, label.text
    elif category.name:
        yield TermRole.NAME, category.name
    for name in category.former_names:
        yield TermRole.FORMER_NAME, name


def subject_key(text: str) -> str:
    """Returns a `match_key` that is alike for the usual ways to write an address or a heading."""
    key = match_key(text)
    if "://" in key:
        return "//" + key.partition("://")[2].rstrip("/>")
    return key.replace(" -- ", "--")


def number_in_address(key: str) -> str | None:
    """Return the end of a URI's subject key, where that is an id by which records cite it."""
    found = key.startswith("//") and _ADDRESS_END.search(key, key.rfind("/"))
    return found[1] if found else None


def term_of(text: str) -> str:
    """Drops letter case, accents and punctuation. Equal subject keys give equal terms."""
    if text.isascii() and "//" not in text and (plain := folded_bytes(text).split()):
        return b" ".join(plain)[:_LONGEST].decode()  # the same, for most texts, in half the time
    key = subject_key(text)
    key = number_in_address(key) or key
    words = folded_bytes(key).decode()
    if not words.isascii():
        words = words.translate(_PLAIN_LETTERS)
    return (" ".join(words.split()) or key)[:_LONGEST]


def _terms(category: Category) -> Iterator[tuple[TermRole, str]]:
    for role, text in spellings(category):
        term = term_of(text)
        yield role, term
        if role in (TermRole.NAME, TermRole.SYNONYM) and " " in term:
            words = term.split(" ", _INNER_WORDS + 1)
            for start in range(1, min(len(words), _INNER_WORDS + 1)):
                if len(words[start]) >= _SHORTEST_INNER_WORD or not words[start].isascii():
                    yield TermRole.INNER_WORDS, " ".join(words[start:])
    for parent in category.parents:
        yield TermRole.PARENT, term_of(parent)


def add(tx: Tx, scheme_id: int, by_row: Mapping[int, Category]) -> None:
    for batch in batched(by_row.items(), _BATCH):
        by_role: list[list[tuple[int, int, str, int]]] = [[] for _ in TermRole]
        for row, category in batch:
            for role, term in set(_terms(category)):
                by_role[role].append((scheme_id, int(role), term, row))
        for found in by_role:  # in the index's order, which is the quickest
            insert_rows(tx, category_terms, sorted(found, key=itemgetter(2)))


def remove(tx: Tx, scheme_id: int, rows: Iterable[int]) -> None:
    theirs = among(tx, _term.category_id, rows)
    tx.execute(delete(category_terms).where(_term.scheme_id == scheme_id, theirs))


def called(tx: Tx, scheme_id: int, texts: Iterable[str]) -> list[int]:
    """Return the rows of the categories that have one of these spellings, or nearly."""
    return _rows(tx, scheme_id, texts, range(TermRole.INNER_WORDS))


def below(tx: Tx, scheme_id: int, parent_ids: Iterable[str]) -> list[int]:
    """Return the rows of the categories that have one of these parents, or one with a like id."""
    return _rows(tx, scheme_id, parent_ids, [TermRole.PARENT])


def _rows(tx: Tx, scheme_id: int, texts: Iterable[str], roles: Iterable[int]) -> list[int]:
    query = select(_term.category_id).where(
        _term.scheme_id == scheme_id,
        _term.role.in_(list(map(int, roles))),
        among(tx, _term.term, set(map(term_of, texts))),
    )
    return sorted(set(tx.scalars(query)))


def completions(tx: Tx, scheme_id: int, start: str, limit: int) -> list[int]:
    """Find the rows with a term that starts so: whole matches first, then by role and length."""
    prefix = term_of(start)
    found = _starting(tx, scheme_id, prefix, prefix + "\U0010ffff", max(_SCANNED, limit), limit)
    hits = sorted(
        (term != prefix or _COMPLETED[place] == TermRole.INNER_WORDS, place, len(term), term, row)
        for place, term, row in found.all()
    )
    return list(dict.fromkeys(hit[-1] for hit in hits))[:limit]


@built_once
def _starting(tx: Tx, scheme_id: int, first: str, end: str, weighed: int, limit: int) -> Executable:
    """Select the shortest terms of each role, after the role's place."""
    by_role = []
    for place, role in enumerate(_COMPLETED):
        scanned = (
            select(_term.term, _term.category_id)
            .where(_term.scheme_id == scheme_id, _term.role == role.value)
            .where(_term.term >= first, _term.term < end)
            .order_by(_term.term)
            .limit(weighed)
            .subquery()
        )
        shortest = select(scanned).order_by(func.length(scanned.c.term), *scanned.c).limit(limit)
        by_role.append(select(literal(place), shortest.subquery()))
    return union_all(*by_role)
