"""Records what a person has decided about a paper, whichever way the decision came."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import orjson

from kbq.catalog.papers import labelling
from kbq.catalog.schemes import practice
from kbq.catalog.schemes.headings import with_codes
from kbq.catalog.schemes.subject_matching import SubjectMatcher
from kbq.catalog.tagging.decided_tags import (
    cataloguers_tags,
    rejected,
    stated_codes,
    subjects_to_store,
    tags_today,
)
from kbq.catalog.tagging.verdicts import Judge, Judges, corrections_of, record_changes
from kbq.db import decisions, leases, models, predictions
from kbq.db.decisions import CONFLICT, DECISION, UNDO, Decision
from kbq.db.engine import Tx, lock_catalog
from kbq.db.papers import Paper
from kbq.errors import BadInputError, ConflictError, closest
from kbq.records import UNCLASSIFIED, Json
from kbq.results.review import Decided
from kbq.subjects import Giver, Subject, from_givers, texts, unpacked

_REF = re.compile(
    r"p(\d{1,9})-([0-9a-f]{6})-t([0-9a-f]{6})-m(\d{1,9})-d(\d{1,9})(-audit)?(?:-s([0-9a-f]{6}))?"
)


class Ref(NamedTuple):
    """A ref says what a paper was like when a reviewer got it, in a sheet or on a page.

    Spreadsheets turn ids such as 0704.0010 into numbers, and leave this one alone.
    """

    paper_id: int
    identity: str  # tells another library's sheet
    text: str  # tells a paper that was edited since
    model_id: int
    decision_id: int  # of the last row of the paper's story then, or 0
    audit: bool
    headings: str = ""  # where they are in doubt, it tells a record that was mended since

    @classmethod
    def of(
        cls, paper: Paper, model_id: int, decision_id: int, *, audit: bool, doubted: bool = False
    ) -> "Ref":
        headings = _headings_digest(paper) if doubted else ""
        return cls(paper.id, *digests(paper), model_id, decision_id, audit, headings)

    @classmethod
    def parse(cls, cell: str) -> "Ref | None":
        if not (found := _REF.fullmatch(cell.lower())):
            return None
        paper_id, identity, text, model, decision, audit, headings = found.groups("")
        return cls(int(paper_id), identity, text, int(model), int(decision), bool(audit), headings)

    def __str__(self) -> str:
        ending = "-audit" if self.audit else self.headings and f"-s{self.headings}"
        return "p{}-{}-t{}-m{}-d{}".format(*self) + ending

    def is_outdated(self, paper: Paper) -> bool:
        return self.text != digests(paper)[1] or self.headings not in ("", _headings_digest(paper))


def digests(paper: Paper) -> tuple[str, str]:
    identity = hashlib.sha256(paper.external_id.encode()).hexdigest()[:6]
    return identity, f"{paper.content_hash & 0xFFFFFF:06x}"


def _headings_digest(paper: Paper) -> str:
    headings = sorted(texts(from_givers(unpacked(paper.subjects), Giver.CATALOGUER)))
    return hashlib.sha256(repr(headings).encode()).hexdigest()[:6]


class StaleError(ConflictError):
    """The paper or the scheme has changed since the reviewer saw it."""


class Disagreement(NamedTuple):
    """A decision was refused since someone had decided otherwise, as the paper's story tells."""

    message: str


@dataclass
class Review:
    """The decisions of one transaction. `reviewing` makes one that may write."""

    tx: Tx
    judge: Judge
    changed: dict[int, Paper] = field(default_factory=dict)
    _judges: dict[int, Judge | None] = field(default_factory=dict)
    _stories: dict[int, list[Decision]] = field(default_factory=dict)

    @classmethod
    def of(cls, tx: Tx, judges: Judges, scheme_name: str | None) -> "Review":
        return cls(tx, judges.of(tx, scheme_name))

    def decide(
        self,
        paper: Paper,
        tags: Sequence[str],
        *,
        reviewer: str,
        overrule: bool = False,
        ref: Ref | None = None,
        suggested: Sequence[str] | None = None,
        codes: Mapping[str, str] | None = None,
    ) -> Decided | Disagreement:
        """`tags` are category ids, any primary first, and may be none.

        `ref` tells what the reviewer saw. An earlier decision stands unless they saw it, a change
        of the scheme has reopened it, or `overrule` is set. `codes` has, by tag, the subfields that
        they gave to subdivisions.
        """
        chosen, judge = self._in_order(tags), self._judge_at(ref)
        shown = self.suggested_for(paper, ref) if suggested is None else suggested
        row = {
            "paper_id": paper.id,
            "categories": chosen,
            "suggested": self.judge.scheme.successors_of(shown),
            "model_id": judge.model.id if judge and judge.model else None,
            "audit": bool(ref and ref.audit),
            "decided_by": reviewer,
        }
        outcome = self.check(paper, tags, ref, overrule=overrule, codes=codes)
        if isinstance(outcome, Disagreement):
            told = ((past.kind, past.decided_by, past.categories) for past in self._story(paper))
            if not {CONFLICT, DECISION}.intersection(
                kind for kind, by, categories in told if (by, categories) == (reviewer, chosen)
            ):
                self._add(paper, row | {"kind": CONFLICT})
            return outcome
        if outcome:  # it is new
            row["codes"] = self._codes_to_store(paper, chosen, codes or {})
            row["subjects"] = self._subjects_to_store(paper, chosen, suggested if ref else None)
            self._add(paper, row)
            leases.remove(self.tx, self.judge.scheme.id, [paper.id])
            self.changed[paper.id] = paper
        warnings = self._new_subdivisions(chosen, codes or {}) if outcome else []
        return Decided(
            paper=paper.external_id, categories=chosen, recorded=outcome, warnings=warnings
        )

    def _subjects_to_store(
        self, paper: Paper, chosen: list[str], on_sheet: Sequence[str] | None
    ) -> str:
        """A sheet's row does not judge what a cataloguer has added since it was given out."""
        given, last = self._given(paper), decisions.standing(self._story(paper))
        if on_sheet is None:
            return subjects_to_store(given)
        shown = {*chosen, *self.judge.scheme.successors_of(on_sheet)}
        judged = {subject: tag for subject, tag in given.items() if tag in shown}
        return subjects_to_store(judged | (rejected(last, given) if last else {}))

    def _codes_to_store(self, paper: Paper, chosen: list[str], codes: Mapping[str, str]) -> str:
        """Those of an earlier decision last for as long as their heading does."""
        last = decisions.standing(self._story(paper))
        stated = {**(stated_codes(self.judge.scheme, last) if last else {}), **codes}
        kept = {tag: stated[tag] for tag in chosen if tag in stated}
        return orjson.dumps(kept).decode() if kept else ""

    def _new_subdivisions(self, chosen: list[str], codes: Mapping[str, str]) -> list[str]:
        """Tells of each, since it may be a slip of the keyboard and its subfield is a guess."""
        scheme, warnings = self.judge.scheme, list[str]()
        for tag in chosen:
            subdivisions = scheme.split(tag)[1]
            if (new := scheme.headings.unused(subdivisions)) and not scheme.by_row.row_of(tag):
                form = with_codes(scheme.category(tag), codes.get(tag, "")).form
                warnings += (
                    f'No record has the subdivision "{text}". It will be written in ${code}.'
                    + closest(text, scheme.subdivision_codes())
                    for code, text in (form.subdivisions if form else ())
                    if text in new
                )
        return warnings

    def check(
        self,
        paper: Paper,
        tags: Sequence[str],
        ref: Ref | None,
        *,
        overrule: bool,
        codes: Mapping[str, str] | None = None,
    ) -> bool | Disagreement:
        """Tells whether the decision would change anything. Raises if it cannot be considered."""
        scheme, story = self.judge.scheme, self._story(paper)
        for tag in tags:
            if scheme.successor_of(tag) is None:
                name = scheme.in_words(tag)
                raise StaleError(f"{name} has been retired or split. Name another category.")
        chosen, last = self._in_order(tags), decisions.standing(story)
        is_open = (
            last is None
            or bool(scheme.reopens(last.categories))
            or bool(corrections_of(self.tx, scheme, [paper.id], {paper.id: last}))
        )
        is_same = last and not is_open and self._repeats(paper, last, chosen, ref, overrule)
        if last and is_same and (codes or {}).items() <= stated_codes(scheme, last).items():
            return False
        if paper.deleted or (ref and ref.is_outdated(paper)):
            raise StaleError(
                f"{paper.external_id} has changed since it was given out. Review it again."
            )
        if overrule:
            return True
        # Or importing a sheet again would bring back what someone has undone.
        for undo in (past for past in story if past.kind == UNDO):
            if ref and undo.id > ref.decision_id and self._in_order(undo.categories) == chosen:
                raise ConflictError(
                    f"conflict on {paper.external_id}: {undo.decided_by} has undone this "
                    "decision. That stands, unless you use `overrule=`."
                )
        if last and not (last.id <= ref.decision_id if ref else is_open):
            return Disagreement(
                f"conflict on {paper.external_id}: {last.decided_by} has decided "
                f"{'|'.join(last.categories) or 'none'}. That stands, unless you use `overrule=`."
            )
        return True

    def _repeats(
        self, paper: Paper, last: Decision, chosen: list[str], ref: Ref | None, overrule: bool
    ) -> bool:
        """An old sheet that comes again does not reject the subjects that have matched since."""
        if chosen == self._in_order(tags_today(self.judge.scheme, last, self._given(paper))):
            return True
        knows_it = last.id <= ref.decision_id if ref else overrule
        return not knows_it and chosen == self._in_order(last.categories)

    def _given(self, paper: Paper) -> dict[Subject, str]:
        return cataloguers_tags(SubjectMatcher(self.judge.scheme), unpacked(paper.subjects))

    def undo(self, paper: Paper, reviewer: str, decision_id: int | None) -> Decision:
        """Takes back the decision that stands, and returns it. The one before it stands again."""
        last = decisions.standing(self._story(paper))
        if last is None:
            raise ConflictError(f"{paper.external_id} has no decision to undo.")
        if decision_id not in (None, last.id):
            raise ConflictError(
                f"Nothing was undone: by now, another decision on {paper.external_id} stands, "
                f"by {last.decided_by}."
            )
        row = {
            "paper_id": paper.id,
            "categories": last.categories,
            "suggested": [],
            "audit": False,
            "decided_by": reviewer,
            "kind": UNDO,
            "undoes": last.id,
        }
        self._add(paper, row)
        self.changed[paper.id] = paper
        return last

    def is_about(self, ref: Ref, paper: Paper) -> bool:
        """Tells whether the ref is of this paper and library. One of another scheme is refused."""
        if (ref.paper_id, ref.identity) != (paper.id, digests(paper)[0]):
            return False
        judge = self._judge_at(ref)
        if judge and judge.model and judge.model.scheme_id != self.judge.scheme.id:
            raise BadInputError("the row is from a sheet of another scheme. Check `scheme=`.")
        return True

    def suggested_for(self, paper: Paper, ref: Ref | None) -> list[str]:
        """What was suggested when the ref was made. Without one, by the active model."""
        scheme, judge = self.judge.scheme, self._judge_at(ref)
        if ref and ref.decision_id:
            seen = [past for past in self._story(paper) if past.id <= ref.decision_id]
            if decision := decisions.standing(seen):
                return tags_today(scheme, decision, self._given(paper))
        if judge is None:
            return []
        predicted = predictions.current(self.tx, judge.model.id, [paper]) if judge.model else {}
        if not decisions.standing(self._story(paper)):
            shown = judge.verdicts(self.tx, [paper], predicted).get(paper.id, UNCLASSIFIED)
            if shown.settled:
                return shown.tags
        stored = predicted.get(paper.id)
        if stored and not all(map(scheme.successor_of, stored.tags)):
            return stored.tags  # so that accepting them is refused, and not taken in part
        return judge.verdict(stored, paper).tags if stored else []

    def _story(self, paper: Paper) -> list[Decision]:
        if paper.id not in self._stories:
            self._stories[paper.id] = decisions.story(self.tx, self.judge.scheme.id, paper.id)
        return self._stories[paper.id]

    def _add(self, paper: Paper, row: Json) -> None:
        decisions.add(self.tx, self.judge.scheme.id, [row])
        self._stories.pop(paper.id, None)

    def _in_order(self, tags: Sequence[str]) -> list[str]:
        scheme = self.judge.scheme
        return list(scheme.policy.in_order(scheme.successors_of(tags)))

    def _judge_at(self, ref: Ref | None) -> Judge | None:
        """Returns a judge with the model that the reviewer saw."""
        if ref is None or (self.judge.model and self.judge.model.id == ref.model_id):
            return self.judge
        if ref.model_id not in self._judges:
            model = models.get(self.tx, ref.model_id)
            judge = Judge.of(self.tx, self.judge.scheme, model) if model else None
            self._judges[ref.model_id] = judge
        return self._judges[ref.model_id]


@contextmanager
def reviewing(tx: Tx, judges: Judges, scheme_name: str | None) -> Iterator[Review]:
    """Yields a review that may write. At its end, labels and tags follow its decisions."""
    lock_catalog(tx)
    review = Review.of(tx, judges, scheme_name)
    yield review
    scheme, changed = review.judge.scheme, list(review.changed.values())
    labelling.relabel(tx, labelling.matcher_of(tx, scheme), changed)
    verdicts = dict.fromkeys(review.changed, UNCLASSIFIED) | review.judge.verdicts(tx, changed)
    record_changes(tx, scheme.id, verdicts)
    practice.add_new(tx, scheme, review.changed)
