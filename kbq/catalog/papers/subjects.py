"""Which of a paper's subjects a new record replaces: those of the schemes that it speaks of."""

from collections.abc import Sequence

from kbq.catalog.schemes.scheme import Scheme
from kbq.db.bulk import from_lines
from kbq.db.papers import Paper, origin_of
from kbq.formats.marc_vocabularies import Subject, is_local
from kbq.records import Record

_NO_SCHEME = 0  # subjects that match nothing may be those of a scheme that is yet to be loaded


def of_record(record: Record, schemes: Sequence[Scheme]) -> Sequence[str]:
    """As they are stored. A local field of MARC holds subjects only if a scheme says so."""
    if record.marked_subjects is None:
        return record.subjects
    used, kept = {scheme.marc_field for scheme in schemes}, set(record.subjects)
    return [
        line
        for line in record.marked_subjects
        if (one := Subject.of(line)).field in used or (one.text in kept and not is_local(one.field))
    ]


def replaced(paper: Paper, new: Sequence[str], schemes: Sequence[Scheme]) -> Sequence[str]:
    def owners(line: str) -> set[int]:
        return {scheme.id for scheme in schemes if scheme.match(line)} or {_NO_SCHEME}

    old = from_lines(paper.subjects)
    if not (old and new) or old == list(new):
        return new or old
    spoken_of, stay = set[int]().union(*map(owners, new)), []
    # Version 0.1 stored MARC's subjects without their markers.
    was_unmarked = "\t" not in paper.subjects and "marc" in origin_of(paper)
    now_marked = {one.text for one in map(Subject.of, new) if one.field and was_unmarked}
    for line in old:
        if line not in now_marked and (left := owners(line) - spoken_of):
            only = Subject.of(line)._replace(schemes=" ".join(map(str, sorted(left))))
            stay.append(line if left == owners(line) else only.line)
    both, fresh = [*new, *stay], set(new)
    is_same = set(both) == set(old) and [line for line in old if line in fresh] == list(new)
    return old if is_same else both


def texts(lines: Sequence[str]) -> list[str]:
    """Without their markers."""
    return list(dict.fromkeys(line.partition("\t")[0] for line in lines))
