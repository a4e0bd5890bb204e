"""Trained models and what they learnt from."""

from collections.abc import Iterable
from dataclasses import dataclass, is_dataclass
from datetime import datetime
from itertools import starmap
from typing import Any, NamedTuple

import orjson
from sqlalchemy import (
    ColumnElement,
    Executable,
    Row,
    delete,
    exists,
    insert,
    select,
    update,
)

from kbq.db.engine import Tx, among, from_lines, insert_rows, now, to_lines
from kbq.db.predictions import as_text, ranking_from, ranking_text
from kbq.db.schema import held_out_papers, model_papers, models, papers
from kbq.db.statements import built_once
from kbq.json_values import from_json, to_json
from kbq.records import Json, Prediction, Suggestion
from kbq.results.measures import Comparison, Target, Validation
from kbq.results.models import TrainingSummary

# A thesaurus has too many categories to read them with every model.
_COLUMNS = [column for column in models.c if column.name != "categories"]


@dataclass(frozen=True)
class ModelRow:
    id: int
    scheme_id: int
    scheme_version: int
    state: str
    method: str
    settings: Json
    seed: int
    encoder_id: int | None
    data: TrainingSummary
    validation: Validation | None
    target: Target | None
    comparison: Comparison | None
    previous_id: int | None
    blob_id: int | None
    job_id: int
    created_at: datetime
    promoted_at: datetime | None


class HeldOutPaper(NamedTuple):
    """What a model said about a paper before it learnt its labels. Fields are joined by spaces."""

    paper_id: int
    labels: list[str]  # at that time
    fields: str  # all those that it has and the model reads
    measured_on: str  # as few as the library's new records have
    predictions: dict[str, Prediction]  # by the fields that were left to it


def add(tx: Tx, **values: object) -> int:
    added = insert(models).values(state="candidate", created_at=now(tx), **_storable(values))
    return int(tx.scalars(added.returning(models.c.id)).one())


def add_papers(tx: Tx, model_id: int, paper_ids: Iterable[int]) -> None:
    rows = [(model_id, paper_id) for paper_id in sorted(paper_ids)]
    insert_rows(tx, model_papers, rows, existing="keep")


def add_held_out(tx: Tx, model_id: int, held_out: Iterable[HeldOutPaper]) -> None:
    rows = []
    for paper_id, labels, fields, measured_on, predictions in held_out:
        whole = predictions[fields]
        fewer = {
            key: (prediction.ranking, prediction.tags)
            for key, prediction in predictions.items()
            if key != fields
        }
        reductions = as_text(fewer) if fewer else ""
        said = to_lines(whole.tags), ranking_text(whole), fields, reductions, measured_on
        rows.append((model_id, paper_id, to_lines(labels), *said))
    insert_rows(tx, held_out_papers, rows)


def remove_held_out(tx: Tx, model_id: int, paper_ids: Iterable[int] | None = None) -> None:
    held = held_out_papers.c
    removed = delete(held_out_papers).where(held.model_id == model_id)
    tx.execute(removed if paper_ids is None else removed.where(among(tx, held.paper_id, paper_ids)))


def get(tx: Tx, model_id: int) -> ModelRow | None:
    return next(iter(_fetch(tx, models.c.id == model_id)), None)


def active(tx: Tx, scheme_id: int) -> ModelRow | None:
    return next(iter(_fetch(tx, models.c.scheme_id == scheme_id, models.c.state == "active")), None)


def all_models(tx: Tx) -> list[ModelRow]:
    return _fetch(tx)


def details_read(tx: Tx, outside_scheme: int = 0) -> dict[int, list[str]]:
    """Returns the kinds of detail by model, which is far quicker than reading the models' rows."""
    return {model_id: kinds for model_id, kinds in _details_read(tx, outside_scheme) if kinds}


@built_once
def _details_read(tx: Tx, outside_scheme: int) -> Executable:
    query = select(models.c.id, models.c.data["details"])
    return query.where(models.c.blob_id.is_not(None), models.c.scheme_id != outside_scheme)


def change(tx: Tx, model_id: int, **values: object) -> ModelRow:
    changed = update(models).where(models.c.id == model_id).values(**_storable(values))
    return _model(tx.execute(changed.returning(*_COLUMNS)).one())


def categories_of(tx: Tx, model_id: int) -> list[str]:
    """Return the ids that it was trained with."""
    return list(tx.scalars(select(models.c.categories).where(models.c.id == model_id)).one())


def held_out(tx: Tx, model_id: int) -> dict[int, tuple[list[str], Prediction]]:
    """Returns each paper's labels at that time, and what the model said before it learnt them.

    It is empty for a model that may have read the answers.
    """
    held = held_out_papers.c
    query = select(held_out_papers).where(held.model_id == model_id, held.fields != "")
    return {
        row.paper_id: (
            from_lines(row.labels),
            Prediction(ranking_from(row.ranking), from_lines(row.tags)),
        )
        for row in tx.execute(query.order_by(held_out_papers.c.paper_id))
    }


def held_out_by_fields(tx: Tx, model_id: int) -> list[HeldOutPaper]:
    query = select(held_out_papers).where(held_out_papers.c.model_id == model_id)
    found = []
    for row in tx.execute(query.order_by(held_out_papers.c.paper_id)):
        said = {row.fields: Prediction(ranking_from(row.ranking), from_lines(row.tags))}
        for fields, (ranking, tags) in orjson.loads(row.reductions or "{}").items():
            said[fields] = Prediction(list(starmap(Suggestion, ranking)), tags)
        measured_on = row.measured_on or row.fields
        found.append(
            HeldOutPaper(row.paper_id, from_lines(row.labels), row.fields, measured_on, said)
        )
    return found


def papers_of(tx: Tx, model_id: int) -> set[int]:
    query = select(model_papers.c.paper_id).where(model_papers.c.model_id == model_id)
    return set(tx.scalars(query))


def learnt_from(model_id: int) -> ColumnElement[bool]:
    return exists().where(
        model_papers.c.model_id == model_id, model_papers.c.paper_id == papers.c.id
    )


def was_held_out(model_id: int) -> ColumnElement[bool]:
    """Select the papers that `held_out` returns."""
    held = held_out_papers.c
    return exists().where(
        held.model_id == model_id, held.paper_id == papers.c.id, held.fields != ""
    )


def _fetch(tx: Tx, *conditions: ColumnElement[bool]) -> list[ModelRow]:
    rows = tx.execute(select(*_COLUMNS).where(*conditions).order_by(models.c.id))
    return list(map(_model, rows))


def _model(row: Row[*tuple[Any, ...]]) -> ModelRow:
    return from_json(ModelRow, {str(name): value for name, value in row._asdict().items()})


def _storable(values: dict[str, object]) -> dict[str, object]:
    return {
        name: to_json(value) if is_dataclass(value) else value for name, value in values.items()
    }
