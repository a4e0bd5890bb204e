"""Gathers what a model learns from."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import orjson

from kbq.catalog import knowledge_bases
from kbq.catalog.models import chosen_details, encoders, new_records
from kbq.catalog.models.documents import documents_of, unjudged_tags, without_answers
from kbq.catalog.models.stored import load_encoder
from kbq.catalog.papers import collections, paper_details
from kbq.catalog.schemes.headings import joined
from kbq.catalog.schemes.scheme import Scheme
from kbq.catalog.schemes.subject_matching import SubjectMatcher
from kbq.catalog.tagging.verdicts import corrections_of
from kbq.db import decisions, embeddings, labels, models, papers, written_tags
from kbq.db.engine import Database, Tx
from kbq.db.papers import Condition, read_in_batches
from kbq.errors import ConflictError
from kbq.learning.method import Method
from kbq.learning.numeric.arrays import Ints, batches
from kbq.learning.progress import Progress
from kbq.learning.task import Heading, Task
from kbq.learning.text.documents import Document, Documents
from kbq.learning.training import MAX_HELD_OUT
from kbq.records import MODEL_FIELDS, Link
from kbq.results.models import Reading, TrainingSummary

# Training holds its papers in memory, so it takes the newest, and older ones of small categories.
MAX_LABELLED = 400_000
_ENOUGH_FOR_A_CATEGORY = 50


_MAX_UNLABELLED = 30_000
_PLENTY_OF_LABELS = 60_000  # unlabelled papers add nothing beyond these
_MOST_LISTED_WITHOUT_PAPERS = 5000  # categories


@dataclass(frozen=True)
class Selection:
    """What a model would learn from, before any text is read."""

    scheme: Scheme
    labels: dict[int, list[int]]  # category rows by paper, in order of the papers' own ids
    newest: list[int]  # some of those papers, as the held-out ones will be
    links: list[list[Link]]
    encoder_id: int | None
    wrong_tags: dict[int, list[str]]  # that cataloguers removed from papers without labels
    fingerprint: str  # the same as long as all of the above is
    new_records: dict[str, float]  # the share of them that has each field
    active_model: int | None

    def packed(self) -> bytes:
        stored = vars(self) | {"scheme": _state_of(self.scheme), "links": []}
        return orjson.dumps(stored, option=orjson.OPT_NON_STR_KEYS)


def unpacked(tx: Tx, stored: bytes, scheme: Scheme, sources: Collection[str]) -> Selection | None:
    """Returns None if the scheme's categories may no longer be those that the labels refer to."""
    fields = orjson.loads(stored)
    if fields["scheme"] != _state_of(scheme):
        return None
    for name in ("labels", "wrong_tags"):
        fields[name] = {int(paper_id): values for paper_id, values in fields[name].items()}
    return Selection(
        **fields | {"scheme": scheme, "links": knowledge_bases.stored_links(tx, scheme, sources)}
    )


def _state_of(scheme: Scheme) -> list[object]:
    return [scheme.id, scheme.version, scheme.tagging, scheme.language]


@dataclass(frozen=True)
class TrainingData:
    task: Task
    paper_ids: list[int]  # of the task's rows
    summary: TrainingSummary
    fields: list[str]  # that each row has, of those that are read
    new_records: dict[str, float]  # the share of them that has each field

    def label_ids(self, row: int) -> list[str]:
        """Returns the tags of whole headings, where the scheme has subdivisions."""
        categories = self.task.categories
        if self.task.headings:
            headings = self.task.headings[row]
            return [
                joined(categories[main].id, (text for _, text in run)) for main, run in headings
            ]
        return [categories[column].id for column in self.task.labels[row]]


def check_labels(tx: Tx, scheme: Scheme, collection: str | None) -> None:
    members = collections.require_papers(tx, collection)
    used = labels.some_categories(tx, scheme.id, members, limit=2)
    place = collections.phrase(collection)
    if not used:
        raise ConflictError(
            f'No paper in {place} has a label from the scheme "{scheme.name}". '
            "Ingest papers whose `categories` match `kbq categories list`."
        )
    if len(used) == 1:
        raise ConflictError(
            f"The papers in {place} have one category only, {scheme.by_row[used[0]].id}. "
            "Ingest papers with other labels too."
        )


def select(
    tx: Tx, scheme: Scheme, among: Condition, sources: Collection[str], encoder_id: int | None
) -> Selection:
    keys = list(papers.keys(tx, among, labels.labelled(scheme.id)))
    label_rows = _choose_labelled(tx, scheme, keys)
    linked = knowledge_bases.stored_links(tx, scheme, sources)
    content = sorted((key[0], key[3], label_rows[key[0]]) for key in keys if key[0] in label_rows)
    digest = hashlib.sha256(orjson.dumps([scheme.version, encoder_id, content]))
    digest.update(repr(linked).encode())
    # What `categories set` changes without a new version.
    headings = [category.id for category in scheme.live if category.grouping]
    if settings := list(filter(None, (scheme.tagging == "equal", scheme.language, headings))):
        digest.update(orjson.dumps(settings))
    for page in papers.pages(tx, among, labels.labelled(scheme.id)):
        details = [(paper.id, own) for paper in page if (own := paper_details.of_record(paper))]
        digest.update(orjson.dumps(details, default=tuple) if details else b"")
    if scheme.subdivisions:
        digest.update(repr(list(labels.every_run(tx, scheme.id))).encode())
    wrong_tags = _wrong_tags(tx, scheme)
    if wrong_tags:
        digest.update(orjson.dumps(sorted(wrong_tags.items())))
    by_date = sorted((key[2] or "", key[1], key[0]) for key in keys if key[0] in label_rows)
    newest = [paper_id for *_, paper_id in by_date[-MAX_HELD_OUT:]]
    active = models.active(tx, scheme.id)
    return Selection(
        scheme=scheme,
        labels=label_rows,
        newest=newest,
        links=linked,
        encoder_id=encoder_id,
        wrong_tags=wrong_tags,
        fingerprint=digest.hexdigest(),
        new_records=new_records.field_shares(tx, scheme.id),
        active_model=active.id if active else None,
    )


def _wrong_tags(tx: Tx, scheme: Scheme) -> dict[int, list[str]]:
    """Where a paper has labels, those already say that a removed tag is wrong."""
    corrected = written_tags.corrected(tx, scheme.id)
    unlabelled = papers.in_collection(None) & ~labels.labelled(scheme.id)
    paper_ids = papers.ids(tx, papers.with_ids(tx, corrected), unlabelled)
    found = corrections_of(tx, scheme, paper_ids, {})
    # A wrong subdivision says little against its main heading.
    plain = {key: [t for t in found[key].removed if not scheme.split(t)[1]] for key in paper_ids}
    return {key: tags for key, tags in plain.items() if tags}


def gather(
    db: Database,
    chosen: Selection,
    method: type[Method],
    seed: int,
    fields: Sequence[str],
    progress: Progress,
) -> TrainingData:
    scheme, paper_ids = chosen.scheme, list(chosen.labels)
    with db.read() as tx:
        encoder = embeddings.encoder(tx, chosen.encoder_id) if chosen.encoder_id else None
        if method.uses_unlabelled and len(paper_ids) < _PLENTY_OF_LABELS:
            sample = encoders.sample(tx, _MAX_UNLABELLED + len(paper_ids))
            paper_ids += [paper_id for paper_id in sample if paper_id not in chosen.labels][
                :_MAX_UNLABELLED
            ]
        new, decided = chosen.new_records, decisions.latest(tx, scheme.id)
        newest = papers.by_ids(tx, chosen.newest)
        corrected = papers.by_ids(tx, list(chosen.wrong_tags))
        whole_headings = scheme.headings_of(tx, chosen.labels) if scheme.subdivisions else {}
        matcher, asked = SubjectMatcher(scheme), fields if method.uses_details else ()
        details, usual = chosen_details.choose(tx, matcher, newest, asked, new)
    unread = new_records.unread_fields([without_answers(paper, scheme) for paper in newest], new)
    unread = [name for name in unread if name in fields[1:]]
    reading = Reading(
        fields=list(fields),
        narrowed=tuple(fields) != MODEL_FIELDS,
        unread_fields=unread,
        details=details,
        usual_details=usual,
    )
    read = reading.read_fields
    entries, ids, dates, vectors = list[Document](), list[str](), list[str | None](), []
    present, unjudged = list[str](), dict[int, set[str]]()
    for batch in read_in_batches(db, paper_ids):
        progress(len(ids) / len(paper_ids))
        batch = [
            without_answers(paper, scheme) if paper.id in chosen.labels else paper
            for paper in batch
        ]
        documents, _ = encoders.embedded(db, chosen.encoder_id, batch, read)
        for row, (paper, entry) in enumerate(zip(batch, documents.entries, strict=True), len(ids)):
            present.append(new_records.whole_fields(paper, entry.details, reading))
            if paper.id in chosen.labels and paper.id not in decided:
                given = (scheme.by_row[label].id for label in chosen.labels[paper.id])
                if left := unjudged_tags(paper, matcher, given):
                    unjudged[row] = left
        entries += documents.entries
        ids += [paper.external_id for paper in batch]
        dates += [paper.date for paper in batch]
        vectors += [] if documents.vectors is None else [documents.vectors]
    places = _learnt_places(scheme, chosen.labels.values())
    categories = [scheme.live[place] for place in places]
    column = {scheme.row_of(category.id): place for place, category in enumerate(categories)}

    def columns(tags: Iterable[str]) -> list[int]:
        return sorted(column[row] for row in map(scheme.row_of, tags) if row in column)

    codes = scheme.subdivision_codes() if scheme.subdivisions else {}

    def headings(paper_id: int) -> list[Heading]:
        """The selection fixes the main headings, whatever has been catalogued since."""
        given = whole_headings.get(paper_id, ())
        return [
            Heading(column[main], tuple((codes.get(text, "x"), text) for text in run))
            for main in chosen.labels.get(paper_id, ())
            for run in [run for row, run in given if row == main] or [()]
        ]

    def reductions(rows: Ints) -> Iterable[tuple[str, list[int], Documents]]:
        held_out = [(paper_ids[row], present[row]) for row in rows.tolist()]
        return new_records.reductions(db, scheme, chosen.encoder_id, held_out, usual)

    wrong = zip(documents_of(db, corrected, read).entries, chosen.wrong_tags.values(), strict=True)
    task = Task(
        categories=categories,
        papers=Documents(entries, np.vstack(vectors) if vectors else None),
        labels=[[column[row] for row in chosen.labels.get(paper_id, ())] for paper_id in paper_ids],
        dates=dates,
        seed=seed,
        links=[chosen.links[place] for place in places],
        encoder=load_encoder(db, encoder) if encoder else None,
        policy=scheme.policy,
        language=scheme.language,
        ids=ids,
        wrong_tags=[(document, columns(tags)) for document, tags in wrong],
        unjudged={row: columns(tags) for row, tags in unjudged.items()},
        with_fewer_fields=reductions,
        headings=list(map(headings, paper_ids)) if scheme.subdivisions else (),
        progress=progress,
    )
    summary = replace(_summary(chosen, task), **vars(reading))
    return TrainingData(task, paper_ids, summary, present, new)


def _learnt_places(scheme: Scheme, labelled: Iterable[Sequence[int]]) -> list[int]:
    """A ready-made heading such as "Bees--Diseases" is composed, like any other of its main one."""
    live, used = scheme.live, {scheme.by_row[row].id for rows in labelled for row in rows}
    divided = [category.id for category in live if "--" in category.name and scheme.subdivisions]
    composed = {
        tag for tag, heading in scheme.headings.read(divided).items() if heading.subdivisions
    }
    return [
        place
        for place, category in enumerate(live)
        if not category.grouping and (category.id in used or category.id not in composed)
    ]


def _summary(chosen: Selection, task: Task) -> TrainingSummary:
    sizes, dates = task.label_matrix.sum(axis=0).astype(int).tolist(), task.dates
    listed = len(sizes) <= _MOST_LISTED_WITHOUT_PAPERS
    labelled_dates = list(filter(None, dates[: len(chosen.labels)]))
    return TrainingSummary(
        papers=len(chosen.labels),
        unlabelled_papers=len(dates) - len(chosen.labels),
        oldest=min(labelled_dates, default=None),
        newest=max(labelled_dates, default=None),
        per_category={
            category.id: size
            for category, size in zip(task.categories, sizes, strict=True)
            if size or listed
        },
        links=dict(
            Counter(link.entity.source for of_category in chosen.links for link in of_category)
        ),
        fingerprint=chosen.fingerprint,
        tagging=task.policy.name,
        subdivisions=chosen.scheme.subdivisions,
        languages=task.coverage.languages,
        removed_tags=sum(map(len, chosen.wrong_tags.values())),
    )


def _choose_labelled(
    tx: Tx, scheme: Scheme, keys: list[tuple[int, str, str | None, int]]
) -> dict[int, list[int]]:
    """Labels by paper, in order of the papers' own ids, so that arrival does not count."""
    newest_first = sorted(keys, key=lambda key: (key[2] or "", key[1]), reverse=True)
    live = {
        row
        for row, category in scheme.by_row.items()
        if not (category.retired or category.grouping)
    }
    chosen: list[tuple[str, int, list[int]]] = []
    taken: Counter[int] = Counter()
    for part in batches(len(newest_first), 20_000):
        label_rows = labels.of_papers(tx, scheme.id, [key[0] for key in newest_first[part]])
        for paper_id, external_id, _, _ in newest_first[part]:
            # A paper may have lost its labels, or got a newer version's, since the scheme was read.
            rows = [row for row in label_rows.get(paper_id, ()) if row in live]
            needed = any(taken[row] < _ENOUGH_FOR_A_CATEGORY for row in rows)
            if rows and (len(chosen) < MAX_LABELLED or needed):
                chosen.append((external_id, paper_id, list(scheme.policy.in_order(rows))))
                taken.update(rows)
    return {paper_id: rows for _, paper_id, rows in sorted(chosen)}
