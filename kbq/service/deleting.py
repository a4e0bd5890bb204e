"""Deletes papers, collections and schemes, after working out what would go."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias, TypeVar

from kbq.catalog.papers import collections, search
from kbq.catalog.schemes.scheme import choose_scheme_row
from kbq.db import ingests, jobs, labels, models, papers, removal
from kbq.db.engine import Tx, lock_catalog
from kbq.errors import ArgumentError, ConflictError, counted, first_few
from kbq.jobs import ledger, timetable
from kbq.results.administration import (
    CollectionDeletion,
    DeletionSummary,
    PaperDeletion,
    SchemeDeletion,
)
from kbq.service.arguments import Name, Names, checked
from kbq.service.backend import Area

_Deletion = TypeVar("_Deletion", bound=DeletionSummary)
_Plan: TypeAlias = tuple[_Deletion, Callable[[], None]]  # what would go, and the deed
# Told what would go, before anything does.
Confirm: TypeAlias = Callable[[DeletionSummary], bool]

_STAYS_OUTSIDE = (
    "Tags that were exported stay in the catalogue, and kbq can no longer withdraw them."
)


class Deleting(Area):
    @checked
    def papers(
        self,
        ids: Names = (),
        *,
        collection: Name | None = None,
        dry_run: bool = False,
        confirm: Confirm | None = None,
    ) -> PaperDeletion:
        """Delete papers by id or DOI, or all of a collection. If one is unknown, none goes."""
        if bool(ids) == bool(collection):
            raise ArgumentError("Name either papers or a `collection=`.")
        return self._carry_out(lambda tx: _of_papers(tx, ids, collection), dry_run, confirm)

    @checked
    def collection(
        self, name: Name, *, dry_run: bool = False, confirm: Confirm | None = None
    ) -> CollectionDeletion:
        """Delete a collection's name. Its papers stay."""
        return self._carry_out(lambda tx: _of_collection(tx, name), dry_run, confirm)

    @checked
    def scheme(
        self, scheme: Name | None, *, dry_run: bool = False, confirm: Confirm | None = None
    ) -> SchemeDeletion:
        """Delete a scheme, which has to be named even if it is the only one."""
        if scheme is None:
            raise ArgumentError("Name the scheme to delete with `scheme=`.")
        return self._carry_out(lambda tx: _of_scheme(tx, scheme), dry_run, confirm)

    def _carry_out(
        self, plan: Callable[[Tx], _Plan[_Deletion]], dry_run: bool, confirm: Confirm | None
    ) -> _Deletion:
        with self._db.read() as tx:
            announced, _ = plan(tx)
        if dry_run:
            return replace(announced, dry_run=True)
        if confirm and not confirm(announced):
            raise ConflictError("Nothing was deleted.")
        with self._db.write() as tx:
            _refuse_while_jobs_run(tx)
            lock_catalog(tx)
            deletion, delete = plan(tx)
            if confirm and deletion != announced:
                raise ConflictError("The library has just changed. Nothing was deleted: try again.")
            delete()
        return deletion


def _refuse_while_jobs_run(tx: Tx) -> None:
    jobs.lock_submissions(tx)
    for job in jobs.unfinished(tx):
        if ledger.goes_on(tx, job):
            raise ConflictError(
                f"Job {job.id} ({job.kind}) may need what would go, so nothing was deleted. "
                f"Run `kbq jobs wait {job.id}` or `kbq jobs cancel {job.id}` first."
            )


def _of_papers(tx: Tx, ids: Sequence[str], collection: str | None) -> _Plan[PaperDeletion]:
    if collection:
        collection_id = collections.id_of(tx, collection)
        rows, which = removal.members_of(tx, collection_id), f'the collection "{collection}"'
    else:
        found = list(
            {paper.id: paper for paper in (search.find(tx, given) for given in ids)}.values()
        )
        titles = [f'{paper.external_id} "{paper.title[:60]}"' for paper in found]
        rows, which = [paper.id for paper in found], first_few(titles)
    decisions, tagged = removal.held_for_papers(tx, rows)
    losses, sizes = removal.overlaps(tx, rows), removal.overlaps(tx, None)
    emptied = [name for name, lost in losses.items() if lost == sizes[name]]
    shrunk = "".join(
        f' The collection "{name}" {"goes" if name in emptied else f"loses {lost:,}"}.'
        for name, lost in losses.items()
    )

    def delete() -> None:
        removal.erase_papers(tx, rows)
        for name in emptied:
            _erase_collection(tx, name)

    deletion = PaperDeletion(
        summary=f"This deletes {counted(len(rows), 'paper')} for good ({which}), with labels, "
        f"tags and {counted(decisions, 'decision')}.{shrunk}",
        papers=len(rows),
        decisions=decisions,
        tagged=tagged,
        collections=losses,
        warnings=([_STAYS_OUTSIDE] if tagged else []) + _schedules_of(tx, emptied),
    )
    return deletion, delete


def _of_collection(tx: Tx, name: str) -> _Plan[CollectionDeletion]:
    collection_id = collections.id_of(tx, name)
    size = papers.count(tx, papers.in_collection(collection_id))
    deletion = CollectionDeletion(
        summary=f'This deletes the name "{name}", and leaves its {counted(size, "paper")}.',
        collection=name,
        papers=size,
        warnings=_schedules_of(tx, [name]),
    )
    return deletion, lambda: _erase_collection(tx, name)


def _erase_collection(tx: Tx, name: str) -> None:
    """A later harvest into it has to start from the beginning."""
    removal.erase_collection(tx, papers.collection_ids(tx)[name])
    for job in jobs.newest(tx, None):
        if job.kind == "ingest" and job.params.get("collection") == name:
            for url in filter(None, (file.get("url") for file in job.params["files"])):
                ingests.forget_harvest(tx, ingests.harvest_key(url, name))


def _schedules_of(tx: Tx, names: Sequence[str]) -> list[str]:
    return [
        f"Schedule {schedule.schedule} ({schedule.task}) names the collection "
        f'"{schedule.collection}". See `kbq schedule remove {schedule.schedule}`.'
        for schedule in timetable.listing(tx)
        if schedule.collection in names
    ]


def _of_scheme(tx: Tx, name: str) -> _Plan[SchemeDeletion]:
    row = choose_scheme_row(tx, name)
    decisions, tagged = removal.held_for_scheme(tx, row.id)
    trained = sum(model.scheme_id == row.id for model in models.all_models(tx))
    scheduled = [
        schedule.schedule for schedule in timetable.listing(tx) if schedule.scheme == row.name
    ]

    def delete() -> None:
        removal.erase_scheme(tx, row.id)
        for schedule_id in scheduled:
            jobs.remove_schedule(tx, schedule_id)

    deletion = SchemeDeletion(
        summary=f'This deletes the scheme "{row.name}" for good, with '
        f"{counted(row.size, 'category', 'categories')}, {counted(trained, 'model')}, "
        f"{counted(decisions, 'decision')}, {counted(len(scheduled), 'schedule')} and the tags of "
        f"{counted(tagged, 'paper')}. The papers stay, with the subjects that their records gave.",
        scheme=row.name,
        categories=row.size,
        labelled=labels.count_labelled(tx, row.id),
        tagged=tagged,
        decisions=decisions,
        models=trained,
        schedules=scheduled,
        warnings=[_STAYS_OUTSIDE] if tagged else [],
    )
    return deletion, delete
