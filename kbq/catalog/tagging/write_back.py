"""Finds the papers of a catalogue's records, and gives each record its paper's tags."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from shlex import quote

from kbq.catalog.papers import labelling, last_seen, same_work, subjects
from kbq.catalog.papers.identities import Register
from kbq.catalog.papers.subjects import OwnTags
from kbq.catalog.schemes import matching
from kbq.catalog.schemes.scheme import Scheme, every_scheme
from kbq.catalog.schemes.subject_matching import SubjectMatcher
from kbq.catalog.tagging import corrections
from kbq.catalog.tagging.corrections import Sighting
from kbq.catalog.tagging.export import Export
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import models, papers, tag_states, written_tags
from kbq.db.engine import Database, Tx, batched, from_lines, lock_catalog
from kbq.db.papers import Paper
from kbq.db.tag_states import TagState
from kbq.formats.marc_vocabularies import Place
from kbq.formats.tags.catalogue_files import MarcFile
from kbq.formats.tags.catalogue_records import (
    CatalogueRecord,
    Change,
    Draft,
    Filler,
    Opener,
    UnsafeError,
)
from kbq.formats.tags.marc_fields import MarcScheme
from kbq.records import (
    RELEASED,
    Category,
    Record,
    Tagged,
    record_numbers,
)
from kbq.subjects import Giver, from_givers, unpacked
from kbq.text import DAMAGE

_RECORDS_AT_ONCE = 500
_OUTDATED = (
    f"{last_seen.OUTDATED}, so an import would undo the edits since. Give a fresh export, or "
    "save the record again if the catalogue has gone back to this version"
)


@dataclass(frozen=True)
class Revision:
    """What becomes of one record. Its mappings are by the scheme's name."""

    original: CatalogueRecord
    paper_id: int | None  # None if the library lacks it
    content: bytes | None  # None if it must be left out
    tagged: Mapping[str, Tagged] = field(default_factory=dict)
    changes: Mapping[str, Change] = field(default_factory=dict)
    fault: str = ""  # why it could not take its tags
    fields: Mapping[str, str] = field(default_factory=dict)  # that the tags are in

    @property
    def is_changed(self) -> bool:
        return self.content not in (None, self.original.content)


def is_own_output(db: Database, opened: Opener) -> bool:
    """Tell whether kbq wrote this very file, whose tags may never have reached the catalogue."""
    with opened() as source, suppress(*DAMAGE), db.read() as tx:  # its reader names any damage
        digest = hashlib.file_digest(source.lines.raw, "sha256").hexdigest()
        return written_tags.has_file(tx, digest)
    return False


def take_note(db: Database, parts: Iterable[CatalogueRecord | Filler]) -> None:
    """Learn from a catalogue's records what has become of the tags that were written before."""
    with db.read() as tx:
        if not written_tags.any_stored(tx):
            return
    for page in batched(parts, _RECORDS_AT_ONCE):
        with db.write() as tx:
            lock_catalog(tx)
            matchers = labelling.matchers_of(every_scheme(tx))
            seen = [
                sighting
                for sighting in _sightings(tx, page, matchers)
                if sighting and sighting.record.catalogue
                if not last_seen.is_outdated(sighting.record, sighting.paper)
            ]
            for matcher in matchers:
                changed = corrections.observe(tx, matcher, seen)
                labelling.refresh(tx, matcher, papers.by_ids(tx, changed))
    with db.write() as tx:
        lock_catalog(tx)
        corrections.conclude(tx, labelling.matchers_of(every_scheme(tx)))


def revisions(
    tx: Tx, parts: Iterable[CatalogueRecord | Filler], exports: Sequence[Export]
) -> Iterator[Revision | Filler]:
    """Yield a file's parts in their order, the records with the tags of all these exports."""
    matchers = labelling.matchers_of(every_scheme(tx))
    by_name = {matcher.scheme.name: matcher for matcher in matchers}
    for page in batched(parts, _RECORDS_AT_ONCE):
        sightings = _sightings(tx, page, matchers)
        rows = {sighting.paper.id for sighting in sightings if sighting}
        by_scheme = [{tags.id: tags for tags in export.of_rows(rows)} for export in exports]
        recorded = {
            matcher: tag_states.of_papers(tx, matcher.scheme.id, rows) for matcher in matchers
        }
        for part, sighting in zip(page, sightings, strict=True):
            if isinstance(part, Filler):
                yield part
            elif sighting is None:
                yield Revision(part, None, part.content, fault=part.fault)
            elif last_seen.is_outdated(sighting.record, sighting.paper):
                yield Revision(part, sighting.paper.id, None, fault=_OUTDATED)
            else:
                found = filter(None, (by_id.get(sighting.paper.external_id) for by_id in by_scheme))
                fitted = (_fitted(tags, by_name[tags.scheme], sighting, recorded) for tags in found)
                original = replace(part, record=sighting.record)
                yield _revision(original, sighting.paper, {tags.scheme: tags for tags in fitted})


def _sightings(
    tx: Tx, page: Sequence[CatalogueRecord | Filler], matchers: Sequence[SubjectMatcher]
) -> list[Sighting | None]:
    """Return one for each part that is the record of a paper."""
    records = [part.record for part in page if isinstance(part, CatalogueRecord) and part.record]
    found = papers_of(tx, records)
    records = list(map(last_seen.as_known, records, found))
    given = [subjects.of_record(record, matchers) for record in records]
    for matcher in matchers:
        matcher.prepare(chain.from_iterable(given))
    own_tags = OwnTags(tx, matchers, [paper.id for paper in found if paper])
    seen = (
        Sighting(paper, record, own_tags.attributed(its_subjects, record, paper)) if paper else None
        for paper, record, its_subjects in zip(found, records, given, strict=True)
    )
    return [
        next(seen) if isinstance(part, CatalogueRecord) and part.record else None for part in page
    ]


def _fitted(
    tags: Tagged,
    matcher: SubjectMatcher,
    sighting: Sighting,
    recorded: Mapping[SubjectMatcher, Mapping[int, TagState]],
) -> Tagged:
    """The record may have been catalogued, or corrected, since its paper was last ingested."""
    paper, record, in_record = sighting
    own = from_givers(in_record, Giver.KBQ)
    # Without its mark, a heading like kbq's may as well be a cataloguer's.
    unmarked = any(
        subject.is_marc and not subject.mark and matcher.row_of(subject) for subject in own
    )
    verdict = tags.verdict
    if verdict.status != "confirmed" and (unmarked or matcher.catalogues(in_record)):
        verdict = verdict._replace(settled=True)
    known = (*tags.categories, *tags.withdrawn)
    meant = map(matcher.scheme.category, filter(None, map(matcher.category_id, own)))
    borne = {
        category.id: category
        for category in (*meant, *known)
        if any(matcher.spells(category, subject) for subject in own)
    }
    shared = (
        other.scheme.category(tag).name
        for other in (matcher.others if borne else ())
        if (state := recorded[other].get(paper.id)) and state.status in RELEASED
        for tag in from_lines(state.tags)
    )
    # A bare heading adds nothing to the same with a cataloguer's subdivisions.
    theirs = from_givers(in_record, Giver.CATALOGUER, Giver.UNKNOWN) if tags.released else []
    subdivided = (matcher.main_heading_id(subject) for subject in theirs if subject.parts[1:])
    headings = matcher.headings(unpacked(paper.subjects), record.catalogue)
    return replace(
        tags,
        verdict=verdict,
        headings=[*headings, *filter(None, subdivided)],
        borne=list(borne.values()),
        shared_names=list(shared),
    )


def _revision(original: CatalogueRecord, paper: Paper, tagged: Mapping[str, Tagged]) -> Revision:
    due = {scheme: left for scheme, tags in tagged.items() if (left := _to_write(tags))}
    if original.draft is None:
        return Revision(original, paper.id, original.content, tagged)
    try:
        draft = original.draft({subject.field for subject in unpacked(paper.subjects)})
        changes = _applied(draft, due)
        fields = {scheme: draft.field_of(scheme) for scheme in changes}
        return Revision(original, paper.id, draft.content(), tagged, changes, fields=fields)
    except UnsafeError as error:
        content = original.content if error.may_pass else None
        return Revision(original, paper.id, content, tagged, fault=str(error))


def _to_write(tags: Tagged) -> Tagged | None:
    """A record that cataloguers have settled only loses what an undone decision put into it."""
    if not tags.verdict.settled:
        return tags
    withdrawn = {tag.id for tag in tags.withdrawn} if tags.was_reviewed else set()
    undone = [tag for tag in tags.borne if tag.id in withdrawn]
    return replace(tags, categories=[], borne=undone) if undone else None


def _applied(draft: Draft, tagged: Mapping[str, Tagged]) -> dict[str, Change]:
    changes = {scheme: draft.apply(tags) for scheme, tags in tagged.items()}
    if len(changes) > 1 and any(change.before for change in changes.values()):
        # One scheme may have done without a heading that another then removed or reworded.
        for scheme, tags in tagged.items():
            changes[scheme] = Change(changes[scheme].before, draft.apply(tags).after)
    return changes


def papers_of(tx: Tx, records: Sequence[Record]) -> list[Paper | None]:
    resolved = same_work.resolved(tx, records)
    register = Register(tx, resolved)

    def fits(paper: Paper, record: Record) -> bool:
        """A catalogue may have given one 001 to two works, or replaced a record by another."""
        is_by_001 = record.namespace.startswith("marc") and not record_numbers(record.links)
        in_doubt = is_by_001 and same_work.differ_in_authors(paper, record)
        return record.namespace == "dspace" or (same_work.may_be(paper, record) and not in_doubt)

    return [
        next((paper for paper in register.candidates(record) if fits(paper, record)), None)
        for record in resolved
    ]


def in_marc(tx: Tx, judge: Judge) -> MarcScheme:
    scheme = judge.scheme

    def category(name: str) -> Category | None:
        row = "://" in name and scheme.match(name)
        return scheme.get(name) or (scheme.by_row[row] if row else None)

    return MarcScheme(
        name=scheme.name,
        number=scheme.id,
        place=Place.of(scheme.marc_field, scheme.marc_source),
        names_source=bool(scheme.marc_source),
        ranked=judge.policy.has_primary,
        models={model.id for model in models.all_models(tx) if model.scheme_id == scheme.id},
        category=category,
        meant_by=SubjectMatcher(scheme).category_id,
    )


def marc_file(tx: Tx, opened: Opener, format: str, exports: Sequence[Export]) -> MarcFile:
    judges = [tags.judge for tags in exports]
    schemes = {judge.scheme.name: in_marc(tx, judge) for judge in judges}
    hints = [
        "The tags are written as local headings. If the scheme is Dewey's, `kbq categories set "
        f"--scheme {quote(judge.scheme.name)} --marc-source ddc` puts its numbers into 082."
        for judge in judges
        if _may_be_dewey(judge.scheme)
    ]
    return MarcFile(opened, format, schemes, warnings=hints)


def _may_be_dewey(scheme: Scheme) -> bool:
    """Other decimal classifications look the same, so only a setting puts numbers into 082."""
    return scheme.numbering == matching.DEWEY and not (scheme.marc_field or scheme.marc_source)
