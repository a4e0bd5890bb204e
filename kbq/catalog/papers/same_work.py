"""Recognises a record's stored paper by its words, a file's name or an id that it once had."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import product
from pathlib import PurePosixPath
from urllib.parse import unquote

from kbq.db import papers
from kbq.db.engine import Tx, from_lines
from kbq.db.papers import Paper
from kbq.records import MAX_ID_LENGTH, PLAIN_NAMESPACE, Identity, Record, doi_in
from kbq.text import clean
from kbq.tokens import STOP_WORDS, split_words

_LONGEST = 500  # characters of a title that are compared
_RETYPED = 0.95
_RESPELT = 0.8  # of the words that differ: "move" and "moves", but not "Iran" and "Iraq"
_SUBTITLE = re.compile(r"\s[-–—/=]\s|[:(\[,;]|[.?!]\s")
_ORDINAL = re.compile(r"\d+|[ivx]+|[b-h]|one|two|three|four|first|second|third")
_MEDIUM = re.compile(r"(?<=\w)\s*\[[^][]*\]")  # as in "Sand [electronic resource] : a study"
# In words. "No abstract available" is many works' abstract, and a note on a degree nearly so.
_LONGEST_PLACEHOLDER, _LONGEST_NOTE = 3, 20
_REVISED, _UNRELATED = 0.5, 0.2  # the shares of their phrases that two texts have in common
_FOLDER = "folder"  # in the origin of a paper that is nothing but a document


def may_be(paper: Paper, record: Record) -> bool:
    """Tell whether they may be one work, given one id that another file may have used otherwise."""
    same_abstract = bool(record.abstract) and record.abstract == paper.abstract
    return same_abstract or _share_half(paper.title, record.title or "") or is_surely(paper, record)


def is_surely(paper: Paper, record: Record) -> bool:
    """Tell whether they are one work, given one DOI. Chapters share a book's, and its blurb."""
    if not (paper.title and record.title):
        return not (paper.abstract and record.abstract) or paper.abstract == record.abstract
    abstracts = (paper.abstract, record.abstract or "")
    return any(_are_one_title(*titles, abstracts) for titles in _title_pairs(paper, record))


def has_title_of(paper: Paper, record: Record) -> bool:
    """Tell whether both have one title, but for slips, a subtitle or the medium."""
    abstracts = (paper.abstract, record.abstract or "")
    bare = (
        (_MEDIUM.sub("", old), _MEDIUM.sub("", new)) for old, new in _title_pairs(paper, record)
    )
    return any(_are_one_title(*titles, abstracts) or _is_corrected(*titles) for titles in bare)


def is_another(paper: Paper, record: Record) -> bool:
    """Tell whether a record is evidently another work than the paper whose id it has.

    A new title with the old text is the same work, and so is a new text under the old title.
    """
    other_authors = differ_in_authors(paper, record)
    if paper.title and paper.title == record.title and not other_authors:  # the usual case
        return False
    dois = (papers.origin_of(paper).get("doi"), (record.origin or {}).get("doi"))
    if all(dois) and dois[0] == dois[1]:
        return False
    same_text, other_year = _is_same_text(paper, record), _differ_in_year(paper, record)
    old, new = split_words(paper.title), split_words(record.title or "")
    if not (old and new):
        return same_text is False and (other_authors or not old)
    if has_title_of(paper, record):
        return other_authors and (other_year if same_text is None else not same_text)
    if same_text:
        return other_authors
    if same_text is False or other_authors or other_year or all(dois):
        return True
    return not _is_reworded(old, new)


def is_by_another_id(paper: Paper, record: Record) -> bool:
    """Tell whether they are one work, given another catalogue's id, which may be a coincidence."""
    has_titles = bool(paper.title and record.title)
    return has_titles and is_surely(paper, record) and not differ_in_authors(paper, record)


def was_hashed_as(paper: Paper, record: Record) -> bool:
    """Tell whether they are one work, given one hash. Many a work is just an "Annual report"."""
    if record.abstract:
        return True
    stored = tuple(from_lines(paper.authors))
    by_others = stored and record.authors and not any(n.startswith(stored) for n in record.authors)
    return not (by_others or _differ_in_year(paper, record))


def _is_reworded(old: list[str], new: list[str]) -> bool:
    """Tell whether a title has gained or lost words, with at most one put in another's place.

    The titles of a series share most of their words too, but differ in more, or in a number.
    """
    numbers = _ordinals(old), _ordinals(new)
    before, after = set(old) - STOP_WORDS, set(new) - STOP_WORDS
    return (
        not (all(numbers) and numbers[0] != numbers[1])
        and min(len(before - after), len(after - before)) <= 1
        and _share_half(" ".join(before), " ".join(after))
    )


def _is_same_text(paper: Paper, record: Record) -> bool | None:
    """Tells whether the texts agree. Returns None if one is missing, or if they do not tell."""
    pairs = ((paper.abstract, record.abstract or ""), (paper.full_text, record.full_text or ""))
    old, new = map(split_words, next(filter(all, pairs), ("", "")))
    length = min(len(old), len(new))
    if old == new:
        return True if length > _LONGEST_PLACEHOLDER else None
    if length <= _LONGEST_PLACEHOLDER:
        return None
    phrases = [set(zip(words, words[1:], words[2:], strict=False)) for words in (old, new)]
    shared = len(phrases[0] & phrases[1]) / min(map(len, phrases))
    if shared < _UNRELATED:
        return False
    return True if shared >= _REVISED and length > _LONGEST_NOTE else None


def differ_in_authors(paper: Paper, record: Record) -> bool:
    """Tell whether both name authors, with no name in common. Initials do not count."""
    if not (paper.authors and record.authors):
        return False
    old, new = set(split_words(paper.authors)), set(split_words(" ".join(record.authors)))
    return old != new and all(len(word) == 1 and word.isascii() for word in old & new)


def _differ_in_year(paper: Paper, record: Record) -> bool:
    return bool(paper.date and record.date and paper.date[:4] != record.date[:4])


def _title_pairs(paper: Paper, record: Record) -> Iterator[tuple[str, str]]:
    """Return each title of the paper with each of the record, in any of their languages."""
    old = [paper.title, *(version.title for version in papers.versions_of(paper))]
    new = [record.title, record.former_title, *(version.title for version in record.versions or ())]
    return product(
        (title[:_LONGEST] for title in old if title), (title[:_LONGEST] for title in new if title)
    )


def _ordinals(words: list[str]) -> list[str]:
    return list(filter(_ORDINAL.fullmatch, words))


def _is_corrected(old_title: str, new_title: str) -> bool:
    """Tell whether each word is the same, is a letter off, or has its letters in another order."""
    old, new = split_words(old_title), split_words(new_title)
    if len(old) != len(new) or _ordinals(old) != _ordinals(new):
        return False
    return all(
        sorted(before) == sorted(after)
        or (abs(len(before) - len(after)) <= 1 and _likeness([before], [after]) >= _RESPELT)
        for before, after in zip(old, new, strict=True)
    )


def _are_one_title(first: str, other: str, abstracts: tuple[str, str]) -> bool:
    short, long = sorted((first, other), key=lambda title: len(split_words(title)))
    few, many = split_words(short), split_words(long)
    if "".join(few) == "".join(many):
        return True
    if any(split_words(long[: cut.start()]) == few for cut in _SUBTITLE.finditer(long)):
        return True
    if _ordinals(few) != _ordinals(many):
        return False  # part 1 and part 2
    if all(abstracts) and abstracts[0] == abstracts[1] and set(few) <= set(many):
        return True
    return _is_retyped(few, many) and (not all(abstracts) or _share_half(*abstracts))


def _is_retyped(few: list[str], many: list[str]) -> bool:
    """In long titles, another word changes as few of the letters as a slip does."""
    changes = SequenceMatcher(None, few, many, autojunk=False).get_opcodes()
    return _likeness(few, many) >= _RETYPED and all(
        _likeness(few[start:end], many[begin:stop]) >= _RESPELT
        for change, start, end, begin, stop in changes
        if change == "replace"
    )


def _likeness(first: list[str], other: list[str]) -> float:
    return SequenceMatcher(None, " ".join(first), " ".join(other), autojunk=False).ratio()


def _share_half(first: str, other: str) -> bool:
    old, new = set(split_words(first)), set(split_words(other))
    return 2 * len(old & new) >= max(len(old | new), 1)


def resolved(tx: Tx, records: Sequence[Record]) -> Sequence[Record]:
    """Give each record the id of its stored paper, where it has one under another name."""
    wanted = [identity for record in records for identity in _candidates(record)]
    if not wanted:
        return records
    found = papers.by_identities(tx, wanted)
    names = [name for record in records if record.document for name in _file_names(record.document)]
    owners = papers.with_files(tx, names) if names else {}
    return [
        _attached(record, found, owners) if record.document else _under_former_id(record, found)
        for record in records
    ]


def remember_files(tx: Tx, files: Iterable[tuple[int, Iterable[str]]]) -> None:
    """Store the names of files, given row ids that each have the paths which their record names."""
    named = {
        (name, paper) for paper, paths in files for path in paths for name in _file_names(path)
    }
    papers.add_files(tx, named)


def _candidates(record: Record) -> list[Identity]:
    if record.former_id:
        return [(record.namespace, record.id), (PLAIN_NAMESPACE, record.former_id)]
    if not record.document:
        return []
    path = PurePosixPath(record.document)
    stem, unversioned = clean(unquote(path.stem)), re.sub(r"(?<=\d)v\d+$", "", path.stem)
    ids = (
        _in_folder(record),
        record.id,
        stem,
        path.name,
        unversioned,
        f"oai:arXiv.org:{unversioned}",
    )
    # A file's name cannot have the slash of a DOI.
    dois = (doi_in(re.sub("[_@]", "/", stem, count=count)) for count in (1, 0))
    return [
        *((PLAIN_NAMESPACE, value) for value in ids),
        *(("doi", doi) for doi in (doi_in(stem), *dois) if doi),
    ]


def _under_former_id(record: Record, found: Mapping[Identity, Paper]) -> Record:
    paper = found.get((PLAIN_NAMESPACE, record.former_id or ""))
    if paper is None or (record.namespace, record.id) in found:
        return record
    # Its title or its abstract may have been in a column that was not read.
    same = paper.title in ("", record.title) and paper.abstract in ("", record.abstract)
    return _named(record, paper.external_id) if same else record


def _attached(
    record: Record, found: Mapping[Identity, Paper], owners: Mapping[str, list[Paper]]
) -> Record:
    by_id = (found[identity] for identity in _candidates(record) if identity in found)
    by_file = (
        owners[name][0]
        for name in _file_names(record.document or "")
        if len(owners.get(name, ())) == 1
    )
    for paper in (*by_id, *by_file):
        if _may_take(paper, record):
            return _as_supplement(_named(record, paper.external_id), paper)
    origin = (record.origin or {}) | {_FOLDER: _folder(record)}
    taken = (PLAIN_NAMESPACE, record.id) in found
    return replace(record, id=_in_folder(record) if taken else record.id, origin=origin)


def _as_supplement(document: Record, paper: Paper) -> Record:
    """A document replaces only what was read from a document, and no record's own wording."""
    is_document = _FOLDER in papers.origin_of(paper) and bool(paper.full_text)
    has_own_title = paper.title and not (is_document and paper.full_text.startswith(paper.title))
    is_excerpt = not paper.abstract or (is_document and paper.abstract in paper.full_text)
    from_pdf = (document.document or "").lower().endswith(".pdf")
    return replace(
        document,
        title=paper.title if has_own_title else document.title,
        former_title=paper.title,
        abstract=document.abstract if is_excerpt or not from_pdf else None,
    )


def _may_take(paper: Paper, record: Record) -> bool:
    """Two folders may each have a "1.txt", of different works."""
    folder = papers.origin_of(paper).get(_FOLDER)
    same_path = folder == _folder(record) and paper.external_id in (record.id, _in_folder(record))
    return folder is None or same_path or paper.full_text == record.full_text != ""


def _named(record: Record, external_id: str) -> Record:
    return replace(
        record, id=external_id, namespace=PLAIN_NAMESPACE, local_id=False, made_up_id=False
    )


def _folder(record: Record) -> str:
    return (record.document or "").partition("/")[0]


def _in_folder(record: Record) -> str:
    return f"{_folder(record)}/{record.id}"[:MAX_ID_LENGTH]


def _file_names(path: str) -> list[str]:
    """Returns a path's names, first with its folder, since many files may share a name."""
    parts = re.split(r"[/\\]+", clean(unquote(path)).casefold())
    return ["/".join(parts[-count:])[-MAX_ID_LENGTH:] for count in (2, 1)]
