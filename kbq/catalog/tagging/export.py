"""Streams or counts the tags of a collection's papers."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from itertools import chain

from kbq.catalog.models import registry
from kbq.catalog.papers import collections
from kbq.catalog.schemes.heading_uses import with_subdivided
from kbq.catalog.schemes.headings import with_codes
from kbq.catalog.schemes.scheme import Scheme, choose_scheme, choose_scheme_row, every_scheme
from kbq.catalog.schemes.subject_matching import SubjectMatcher
from kbq.catalog.tagging.decided_tags import stated_codes
from kbq.catalog.tagging.verdicts import Judge, withdrawals
from kbq.db import decisions, labels, papers, stamps, tag_states
from kbq.db.engine import Tx, from_lines, now
from kbq.db.papers import Condition
from kbq.errors import BadInputError, ConflictError
from kbq.records import RELEASED, UNCLASSIFIED, Tagged, Verdict, ids_in
from kbq.results.papers import TagCount
from kbq.subjects import unpacked


@dataclass(frozen=True)
class Export:
    model: int | None
    is_empty: bool  # whether no paper of the collection has a verdict
    unclassified: int
    wanted: Condition  # its papers
    tagged: Iterator[Tagged]
    judge: Judge
    of_rows: Callable[[Iterable[int]], Iterator[Tagged]]  # a few of the same papers


def prepare(
    tx: Tx,
    scheme_name: str | None,
    model_id: int | None,
    collection: str | None,
    since: datetime | None = None,
) -> Export:
    """Fails here, before the caller has overwritten any file."""
    export = _export(tx, _judge(tx, scheme_name, model_id), collection, since)
    if export.is_empty:
        raise _nothing_to_export(tx, export, collection)
    return export


def prepare_each(
    tx: Tx,
    scheme_names: Sequence[str],
    model_id: int | None,
    collection: str | None,
    since: datetime | None = None,
) -> list[Export]:
    """Prepare the named schemes, or the model's, or else all that have a model or decisions."""
    names = dict.fromkeys(choose_scheme_row(tx, name).name for name in scheme_names)
    if names:
        return [prepare(tx, name, model_id, collection, since) for name in names]
    if model_id is not None or not (every := every_scheme(tx)):
        return [prepare(tx, None, model_id, collection, since)]
    exports = [_export(tx, Judge.of(tx, scheme), collection, since) for scheme in every]
    in_use = [export for export in exports if export.model or not export.is_empty]
    if all(export.is_empty for export in in_use):
        raise _nothing_to_export(tx, (in_use or exports)[0], collection)
    return in_use


def of_all_schemes(tx: Tx) -> list[Export]:
    """Prepare the schemes that have a model or decisions, for a few papers at a time.

    Their papers are not counted, so this costs the same in a library of any size.
    """
    every = (Judge.of(tx, scheme) for scheme in every_scheme(tx))
    members = collections.members(tx, None)
    exports = (_uncounted(tx, judge, members & _with_verdicts(judge), 0) for judge in every)
    return [tags for tags in exports if tags.model or papers.any_match(tx, tags.wanted)]


def _nothing_to_export(tx: Tx, export: Export, collection: str | None) -> ConflictError:
    judge = export.judge
    model = judge.model or registry.choose(tx, judge.scheme.name, None)  # which says to train one
    return ConflictError(
        f"Model {model.id} has classified no paper in {collections.phrase(collection)}. "
        "Run `kbq classify`."
    )


def _export(tx: Tx, judge: Judge, collection: str | None, since: datetime | None) -> Export:
    members = collections.require_papers(tx, collection)
    scheme_id, wanted = judge.scheme.id, members & _with_verdicts(judge)
    is_empty = not papers.any_match(tx, wanted)
    unclassified = papers.count(tx, members, ~wanted)
    if since and not _is_live(judge):
        raise BadInputError(
            "Changes are recorded for the active model. Leave out `model=` or `since=`."
        )
    start = stamps.first_unseen(tx, since) if since else 0
    if since:
        changed = tag_states.recorded(scheme_id, tag_states.changed_since(start))
        newcomers = wanted & collections.joined_since(tx, collection, start)
        wanted = (changed & (wanted | collections.deleted_from(tx, collection))) | newcomers
    export = _uncounted(tx, judge, wanted, start)
    return replace(export, is_empty=is_empty, unclassified=unclassified)


def _with_verdicts(judge: Judge) -> Condition:
    # An undo can leave a paper with no verdict, and with tags to take back.
    undone = tag_states.recorded(
        judge.scheme.id,
        tag_states.with_status(UNCLASSIFIED.status)
        | (tag_states.with_status("catalogued") & tag_states.with_withdrawals()),
    )
    return judge.judged | undone if _is_live(judge) else judge.judged


def _uncounted(tx: Tx, judge: Judge, wanted: Condition, start: int) -> Export:
    return Export(
        judge.model.id if judge.model else None,
        False,
        0,
        wanted,
        _tagged(tx, judge, wanted, start),
        judge,
        lambda rows: _tagged(tx, judge, wanted & papers.with_ids(tx, rows), start),
    )


def _judge(tx: Tx, scheme_name: str | None, model_id: int | None) -> Judge:
    """People may have decided before there is a model."""
    if model_id is None:
        return Judge.of(tx, choose_scheme(tx, scheme_name))
    model = registry.choose(tx, scheme_name, model_id)
    return Judge.for_model(tx, model)


def _is_live(judge: Judge) -> bool:
    """Tell whether its verdicts are those whose changes are recorded."""
    return judge.model is None or judge.model.state == "active"


def _tagged(tx: Tx, judge: Judge, wanted: Condition, start: int) -> Iterator[Tagged]:
    moment, matcher = now(tx), SubjectMatcher(judge.scheme)
    for page in papers.pages(tx, wanted):
        verdicts = judge.verdicts(tx, page)
        judge.scheme.fetch({tag for verdict in verdicts.values() for tag in verdict.tags})
        states = tag_states.of_papers(
            tx, judge.scheme.id, [paper.id for paper in page] if _is_live(judge) else ()
        )
        for paper_id, recorded in states.items():
            if recorded.status == UNCLASSIFIED.status:
                verdicts.setdefault(paper_id, UNCLASSIFIED)
        reviewed = decisions.last_rows(tx, judge.scheme.id, verdicts)
        decided = decisions.latest(tx, judge.scheme.id, reviewed) if reviewed else {}
        heading_of = _headings_in(judge.scheme, verdicts.values())
        for paper in (paper for paper in page if paper.id in verdicts):
            state, verdict = states.get(paper.id), verdicts[paper.id]
            taken_back = withdrawals(state) if state else {}
            # A script that follows the export must not take a person's heading out either.
            for heading in matcher.headings(unpacked(paper.subjects)) if taken_back else ():
                taken_back.pop(heading, None)
            withdrawn = (
                judge.scheme.category(tag) for tag, at in taken_back.items() if at >= start
            )
            released = verdict.tags if verdict.status in RELEASED else []
            codes = stated_codes(judge.scheme, decided[paper.id]) if paper.id in decided else {}
            yield Tagged(
                id=paper.external_id,
                title=paper.title,
                scheme=judge.scheme.name,
                verdict=verdict,
                categories=[
                    with_codes(judge.scheme.category(tag), codes.get(tag, ""))
                    for tag in verdict.tags
                ],
                # A heading whose tag is only spelled otherwise has not gone.
                withdrawn=[category for category in withdrawn if category.id not in released],
                changed_at=stamps.from_stamp(state.changed_at) if state else moment,
                model=judge.model.id if judge.model else None,
                was_reviewed=paper.id in reviewed,
                heading_of=heading_of,
                reviewer=decided[paper.id].decided_by if paper.id in decided else None,
            )


def _headings_in(scheme: Scheme, verdicts: Iterable[Verdict]) -> Callable[[str], tuple[str, str]]:
    """Few formats name the suggestions, so they are read only once one is asked for."""

    @cache
    def read() -> dict[str, tuple[str, str]]:
        scheme.fetch(tags := {tag for verdict in verdicts for tag in ids_in(verdict.ranking)})
        found = zip(tags, map(scheme.category, tags), strict=True)
        return {tag: (category.name, scheme.field_of(category)) for tag, category in found}

    return lambda tag: read()[tag]


def count_tags(
    tx: Tx,
    scheme_name: str | None,
    by: Sequence[str],
    collection: str | None,
    category: str | None,
) -> list[TagCount]:
    """Counts automatic, confirmed and cataloguers' tags group by group, the commonest first."""
    scheme = choose_scheme(tx, scheme_name)
    only = set(with_subdivided(tx, scheme, [scheme.find(category).id])) if category else None
    members = collections.members(tx, collection)
    catalogued = labels.catalogued(scheme.id) & ~decisions.decided(scheme.id)
    groups = chain(
        tag_states.groups(tx, scheme.id, by, members, Judge.of(tx, scheme).judged, ~catalogued),
        tag_states.label_groups(tx, scheme.id, by, members, catalogued),
    )
    tallies = defaultdict[tuple[str | None, str | None, str | None, str], Counter[str]](Counter)
    for group in groups:
        for tag in from_lines(group.tags):
            if only is None or tag in only:
                tallies[group.year, group.language, group.collection, tag][group.status] += (
                    group.papers
                )
    scheme.fetch({tag for *_, tag in tallies})
    counts = [
        TagCount(
            year=int(year) if year else None,
            language=language,
            collection=its_collection,
            category=tag,
            name=scheme.category(tag).name,
            papers=tally.total(),
            automatic=tally["automatic"],
            confirmed=tally["confirmed"],
            catalogued=tally["catalogued"],
        )
        for (year, language, its_collection, tag), tally in tallies.items()
    ]

    def place(count: TagCount) -> tuple[object, ...]:
        keys = (getattr(count, name) for name in by)
        return *((key is None, key) for key in keys), -count.papers, count.category

    return sorted(counts, key=place)
