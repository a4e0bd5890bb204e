"""Finds out from a catalogue's records what has become of the tags that kbq wrote there."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kbq.catalog.papers import labelling
from kbq.catalog.schemes.subject_matching import SubjectMatcher
from kbq.catalog.tagging.decided_tags import (
    cataloguers_tags,
    rejected,
    subjects_to_store,
    tags_today,
)
from kbq.catalog.tagging.verdicts import corrections_of
from kbq.db import decisions, papers, tag_states, written_tags
from kbq.db.engine import Tx, from_lines, lock_catalog
from kbq.db.papers import Paper
from kbq.db.written_tags import NOT_BY_KBQ, Arrivals, Fate, WrittenTag
from kbq.records import RELEASED, Record
from kbq.subjects import Giver, Subject, unpacked

CATALOGUE = "the catalogue"  # in place of a reviewer's name
_AWAITED = (Fate.WRITTEN, Fate.NOT_IMPORTED, Fate.MISSING)
_MANY_RECORDS = 10  # that no cataloguer would empty of one file's tags, to the last


class Sighting(NamedTuple):
    """A paper's record as its catalogue has it."""

    paper: Paper  # as it was stored before
    record: Record
    subjects: Sequence[Subject]  # the record's, each with its true giver


def note_written(tx: Tx, tags: Sequence[WrittenTag]) -> None:
    """The tags' outputs are numbered from 1, and get numbers of their own here."""
    lock_catalog(tx)
    last, stored = written_tags.last_output(tx), dict[object, WrittenTag]()
    for scheme_id in {tag.scheme_id for tag in tags}:
        for its_tags in written_tags.of_papers(
            tx, scheme_id, {tag.paper_id for tag in tags}
        ).values():
            stored |= {tag[:4]: tag for tag in its_tags}
    # A withdrawn tag still shows that the file which brought it has arrived.
    noted = [
        stored.get(tag[:4], tag._replace(output=0, arrived=True))._replace(fate=tag.fate)
        if tag.fate == Fate.WITHDRAWN
        else tag._replace(output=last + tag.output)
        for tag in tags
    ]
    written_tags.store(tx, noted)


def observe(
    tx: Tx, matcher: SubjectMatcher, sightings: Sequence[Sighting], *, headings_too: bool = False
) -> list[int]:
    """Returns the papers whose tags this may change. Call `conclude` at the end of the file.

    With `headings_too`, the records' subjects are replacing the stored ones.
    """
    scheme_id, paper_ids = matcher.scheme.id, [sighting.paper.id for sighting in sightings]
    stored, updates = written_tags.of_papers(tx, scheme_id, paper_ids), list[_Update]()
    states = tag_states.of_papers(tx, scheme_id, stored) if stored else {}
    for sighting in sightings:
        catalogue = sighting.record.catalogue
        tags = [tag for tag in stored.get(sighting.paper.id, ()) if tag.catalogue == catalogue]
        state = states.get(sighting.paper.id)
        given = from_lines(state.tags) if state and state.status in RELEASED else []
        is_automatic = state is not None and state.status == "automatic"
        updates += _updates(matcher, sighting, tags, given, is_automatic=is_automatic)
        if headings_too:
            updates += _deleted_headings(matcher, sighting)
    reverted = _reverted_outputs(updates)
    stories = decisions.last_rows(tx, scheme_id, {new.paper_id for _, new, _ in updates})
    changed = []
    for old, new, _ in updates:
        if old and old.fate == Fate.SEEN and new.fate == Fate.REMOVED and new.output in reverted:
            new = new._replace(fate=Fate.MISSING)
        if old is None or old.fate != new.fate:
            new = new._replace(after_decision=stories.get(new.paper_id, 0))
        if new != old:
            changed.append(new)
    written_tags.store(tx, changed)
    if headings_too:
        _amend_decisions(tx, matcher, sightings)
    return sorted({tag.paper_id for tag in changed})


def conclude(tx: Tx, matchers: Sequence[SubjectMatcher]) -> None:
    """Decides for each tag that has never arrived whether it is safe to write it again."""
    waiting = written_tags.not_arrived(tx)
    arrivals = written_tags.arrivals(tx, {tag.output for tag in waiting})
    changed = [
        tag._replace(fate=fate)
        for tag in waiting
        if (fate := _fate_of_absent(tag, arrivals[tag.output])) != tag.fate
    ]
    written_tags.store(tx, changed)
    for matcher in matchers:
        concerned = {tag.paper_id for tag in changed if tag.scheme_id == matcher.scheme.id}
        for page in papers.pages(tx, papers.with_ids(tx, concerned)) if concerned else ():
            labelling.refresh(tx, matcher, page)


def _amend_decisions(tx: Tx, matcher: SubjectMatcher, sightings: Sequence[Sighting]) -> None:
    """Headings that cataloguers add or delete after a review have the last word."""
    scheme, amended = matcher.scheme, []
    decided = decisions.latest(tx, scheme.id, [sighting.paper.id for sighting in sightings])
    corrected = corrections_of(tx, scheme, decided, decided) if decided else {}
    for paper, record, subjects in (
        sighting for sighting in sightings if sighting.paper.id in decided
    ):
        stored, now = unpacked(paper.subjects), matcher.headings(subjects)
        lost = set(matcher.headings(stored, record.catalogue)).difference(now)
        gained = [heading for heading in now if heading not in matcher.headings(stored)]
        last = decided[paper.id]
        chosen = tags_today(scheme, last, cataloguers_tags(matcher, stored))
        if lost.intersection(chosen) or set(gained).difference(chosen):
            removed, missing, _ = corrected.get(paper.id, ((), (), ()))
            kept = [tag for tag in chosen if tag not in (*lost, *removed, *missing)]
            categories = list(dict.fromkeys([*kept, *gained]))
            # The reviewer's rejections last, and the catalogue makes none of its own.
            given = cataloguers_tags(matcher, stored) | cataloguers_tags(matcher, subjects)
            judged = {subject: tag for subject, tag in given.items() if tag in categories}
            amended.append(
                {
                    "paper_id": paper.id,
                    "categories": categories,
                    "subjects": last.subjects and subjects_to_store(judged | rejected(last, given)),
                    "suggested": [],
                    "audit": False,
                    "decided_by": CATALOGUE,
                }
            )
    decisions.add(tx, scheme.id, amended)


class _Update(NamedTuple):
    old: WrittenTag | None
    new: WrittenTag
    is_newer: bool  # the record says that it was saved since


def _updates(
    matcher: SubjectMatcher,
    sighting: Sighting,
    tags: Sequence[WrittenTag],
    given: Sequence[str],
    *,
    is_automatic: bool,
) -> Iterator[_Update]:
    """`given` are the tags that the paper has now."""
    scheme, (paper, record, subjects) = matcher.scheme, sighting
    own = [subject for subject in subjects if subject.giver in (Giver.KBQ, Giver.UNKNOWN)]
    if not (tags or own or record.marks):
        return
    marked = {category.id for category in filter(None, map(matcher.marked, record.marks))}
    theirs = {
        matcher.category_id(subject) for subject in subjects if subject.giver is Giver.CATALOGUER
    }
    if is_automatic:  # a main heading that a cataloguer has subdivided was not wrong
        theirs |= {scheme.split(tag)[0] for tag in theirs if tag}

    def found(tag: WrittenTag) -> Subject | None:
        category = scheme.category(tag.category)
        return next((subject for subject in own if matcher.spells(category, subject)), None)

    # An earlier release kept no such list, and a script may have loaded an exported one.
    fields = dict.fromkeys(marked, "") | {
        category: subject.field
        for subject in own
        if subject.giver is Giver.KBQ and (category := matcher.category_id(subject))
    }
    listed = {*(tag.category for tag in tags), *scheme.successors_of(tag.category for tag in tags)}
    unlisted = [
        WrittenTag(scheme.id, paper.id, record.catalogue or "", key, field, Fate.SEEN, arrived=True)
        for key, field in fields.items()
        if key not in listed
    ]
    # A record is imported whole, so one tag of a file vouches for the others.
    imported = {
        tag.output
        for tag in tags
        if tag.fate in (*_AWAITED, Fate.SEEN)
        and (found(tag) or (tag.category in marked and not tag.was_marked))
    }
    for tag in (*tags, *unlisted):
        if record.revision and record.revision < tag.revision:
            continue  # an older export
        subject, fate = found(tag), tag.fate
        if subject and subject.giver is Giver.UNKNOWN:
            fate = Fate.RESTORED
        elif subject:
            fate = fate if fate == Fate.WITHDRAWN and tag.category not in given else Fate.SEEN
        elif fate == Fate.WITHDRAWN or scheme.successor_of(tag.category) in theirs:
            fate = Fate.GONE
        elif fate in (Fate.SEEN, Fate.RESTORED) or (fate in _AWAITED and tag.output in imported):
            fate = Fate.REMOVED
        elif fate == Fate.WRITTEN:
            fate = Fate.MISSING  # until `conclude` knows better
        new = tag._replace(fate=fate)
        if not tag.arrived:
            is_same = bool(record.revision) and record.revision == tag.revision
            new = new._replace(arrived=tag.output in imported, same_revision=is_same)
        if new.arrived and fate != Fate.MISSING:
            new = new._replace(revision=record.revision)
        yield _Update(None if tag in unlisted else tag, new, record.revision > tag.revision)


def _deleted_headings(matcher: SubjectMatcher, sighting: Sighting) -> Iterator[_Update]:
    """A record that has lost its last heading is not a new one, or kbq might put that back."""
    paper, record, subjects = sighting
    if paper.subjects and not matcher.catalogues(subjects):
        for heading in matcher.headings(unpacked(paper.subjects), record.catalogue):
            key = matcher.scheme.id, paper.id, record.catalogue or "", heading
            seen = WrittenTag(*key, "", Fate.SEEN, NOT_BY_KBQ, record.revision, arrived=True)
            yield _Update(seen, seen._replace(fate=Fate.REMOVED), is_newer=False)


def _reverted_outputs(updates: Sequence[_Update]) -> set[int]:
    """When all of a file's tags vanish at once, the export is an old one or the import undone."""
    by_output = defaultdict[int, list[_Update]](list)
    for update in updates:
        if update.old and update.old.fate == Fate.SEEN:
            by_output[update.new.output].append(update)
    return {
        output
        for output, its_updates in by_output.items()
        if all(update.new.fate == Fate.REMOVED and not update.is_newer for update in its_updates)
        and len({update.new.paper_id for update in its_updates}) >= _MANY_RECORDS
    }


def _fate_of_absent(tag: WrittenTag, output: Arrivals) -> Fate:
    # A few records may be just those that cataloguers have emptied.
    none_arrived = not output.arrived and 2 * output.looked_for > output.tags
    never_saved = tag.same_revision and not output.arrived_with_same_revision
    return Fate.NOT_IMPORTED if none_arrived or never_saved else Fate.MISSING
