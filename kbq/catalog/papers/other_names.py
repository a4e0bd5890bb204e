"""Finds the stored paper of a record that knows it by a file's name, or by an id it once had."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from urllib.parse import unquote

from kbq.db import papers
from kbq.db.engine import Tx
from kbq.db.papers import Paper
from kbq.records import MAX_ID_LENGTH, PLAIN_NAMESPACE, Identity, Record, doi_in
from kbq.text import clean

_FOLDER = "folder"  # in the origin of a paper that is nothing but a document


def resolved(tx: Tx, records: Sequence[Record]) -> Sequence[Record]:
    """The records, with the id of their stored paper where they have one under another name."""
    wanted = [one for record in records for one in _candidates(record)]
    if not wanted:
        return records
    found = papers.by_identities(tx, wanted)
    names = [name for one in records if one.document for name in _file_names(one.document)]
    owners = papers.with_files(tx, names) if names else {}
    return [
        _attached(record, found, owners) if record.document else _under_former_id(record, found)
        for record in records
    ]


def remember_files(tx: Tx, files: Iterable[tuple[int, Iterable[str]]]) -> None:
    """Given row ids, each with the paths that its record names."""
    named = {(name, paper) for paper, paths in files for one in paths for name in _file_names(one)}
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
        *((PLAIN_NAMESPACE, one) for one in ids),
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
    by_id = (found[one] for one in _candidates(record) if one in found)
    by_file = (
        owners[n][0] for n in _file_names(record.document or "") if len(owners.get(n, ())) == 1
    )
    for paper in (*by_id, *by_file):
        if _may_take(paper, record):
            return replace(_named(record, paper.external_id), title=paper.title or record.title)
    origin = (record.origin or {}) | {_FOLDER: _folder(record)}
    taken = (PLAIN_NAMESPACE, record.id) in found
    return replace(record, id=_in_folder(record) if taken else record.id, origin=origin)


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
    """With its folder first, since reference managers give many files one name."""
    parts = re.split(r"[/\\]+", clean(unquote(path)).casefold())
    return ["/".join(parts[-count:])[-MAX_ID_LENGTH:] for count in (2, 1)]
