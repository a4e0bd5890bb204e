"""Catalogued records to doubts. It leaves the scheme's models, tags and labels as they are."""

from dataclasses import replace

from kbq.catalog.review.doubts import Catalogue
from kbq.catalog.schemes.scheme import choose_scheme
from kbq.db import decisions, embeddings, labels, models, papers
from kbq.db.engine import Tx, lock_catalog
from kbq.db.jobs import Job
from kbq.errors import ConflictError
from kbq.jobs import embed, training_steps
from kbq.jobs.contract import TRAIN_QUEUE, Commit, Context, JobKind, Stage, results_of
from kbq.jobs.parameters import DoubtsParams
from kbq.json_values import from_json
from kbq.learning import doubts
from kbq.learning.encoders import DEFAULT_ENCODER
from kbq.records import Json
from kbq.results.jobs import Doubted


def _prepare(tx: Tx, job: Job) -> DoubtsParams:
    """The records are read as the active model reads them, if there is one."""
    params = from_json(DoubtsParams, job.params)
    scheme = choose_scheme(tx, params.scheme)
    if not papers.any_match(tx, labels.catalogued(scheme.id)):
        raise ConflictError(
            f'No record has a cataloguer\'s subjects in the scheme "{scheme.name}", so there is '
            "nothing to doubt. Ingest the catalogue with its subjects."
        )
    doubts.check_size(labels.count_labelled(tx, scheme.id))
    params = replace(params, scheme=scheme.name, encoder=DEFAULT_ENCODER)
    if (active := models.active(tx, scheme.id)) is None:
        return params
    params = replace(params, kb=active.data.kb, seed=active.seed, fields=active.data.fields)
    if active.encoder_id is None:
        return params
    encoder = embeddings.encoder(tx, active.encoder_id)
    return replace(params, encoder=encoder.name, encoder_series=encoder.series)


def _search(context: Context) -> Commit:
    with context.db.read() as tx:
        # It is read first, so that whatever changes meanwhile makes the search out of date.
        scheme = choose_scheme(tx, training_steps.recipe_of(context.job).scheme)
        catalogue = Catalogue.read(tx, scheme)
        chosen = training_steps.select(tx, context, papers.in_collection(None))
        judged = (catalogue.records.keys() & chosen.labels).difference(
            decisions.latest(tx, scheme.id)
        )
    data = training_steps.gather(context, chosen)
    found = {
        data.paper_ids[row]: doubt
        for row, doubt in doubts.find(data.task).items()
        if data.paper_ids[row] in judged
    }

    def commit(tx: Tx) -> Json:
        lock_catalog(tx)
        return {"judged": len(judged), "doubts": catalogue.store(tx, found)}

    return commit


def _summarise(tx: Tx, job: Job) -> Doubted | None:
    return next((Doubted(**result) for result in results_of(tx, job, _SEARCH)), None)


_SEARCH = Stage("judge records", training_steps.one_step, _search, TRAIN_QUEUE)
KIND = JobKind(_prepare, embed.KIND.follows, [embed.FIT, embed.EMBED, _SEARCH], _summarise)
