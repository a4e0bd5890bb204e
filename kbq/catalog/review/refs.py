"""Says what a paper was like when a reviewer got it: a sheet's `ref` cell, or a page's field.

Spreadsheets turn ids such as 0704.0010 into numbers, and leave this one alone.
"""

import hashlib
import re
from typing import NamedTuple

from kbq.db.papers import Paper

_REF = re.compile(r"p(\d{1,9})-([0-9a-f]{6})-t([0-9a-f]{6})-m(\d{1,9})-d(\d{1,9})(-audit)?")


class Ref(NamedTuple):
    paper_id: int
    identity: str  # tells another library's sheet
    text: str  # tells a paper that was edited since
    model_id: int
    decision_id: int  # of the last row of the paper's story then, or 0
    audit: bool

    @classmethod
    def of(cls, paper: Paper, model_id: int, decision_id: int, *, audit: bool) -> "Ref":
        return cls(paper.id, *digests(paper), model_id, decision_id, audit)

    @classmethod
    def parse(cls, cell: str) -> "Ref | None":
        if not (found := _REF.fullmatch(cell.lower())):
            return None
        return cls(int(found[1]), found[2], found[3], int(found[4]), int(found[5]), bool(found[6]))

    def __str__(self) -> str:
        return "p{}-{}-t{}-m{}-d{}".format(*self) + "-audit" * self.audit


def digests(paper: Paper) -> tuple[str, str]:
    identity = hashlib.sha256(paper.external_id.encode()).hexdigest()[:6]
    return identity, f"{paper.content_hash & 0xFFFFFF:06x}"
