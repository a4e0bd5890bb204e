"""Loads models and encoders from the database, and keeps the last few in memory."""

from functools import lru_cache
from typing import Any

from kbq.catalog.models import registry
from kbq.db import blobs
from kbq.db.embeddings import EncoderRow
from kbq.db.engine import Database
from kbq.db.models import ModelRow
from kbq.errors import KbqError
from kbq.learning import artefacts
from kbq.learning.encoders.contract import Encoder
from kbq.learning.tagger import Tagger


def load_tagger(db: Database, model: ModelRow) -> Tagger:
    remedy = "Promote another one from `kbq models list`, or run `kbq train --promote`."
    tagger: Tagger = _load(db, registry.blob_of(model), f"Model {model.id}", remedy)
    return tagger


def load_encoder(db: Database, row: EncoderRow) -> Encoder:
    remedy = f"Run `kbq embed --encoder {row.kind} --refit`, then `kbq train --promote`."
    encoder: Encoder = _load(db, row.blob_id, f"The encoder {row.id}", remedy)
    return encoder


# Room for two models and their encoders. Blob ids are never used twice.
@lru_cache(maxsize=4)
def _load(db: Database, blob_id: int, name: str, remedy: str) -> Any:
    try:
        return artefacts.unpack(blobs.read_checked(db, blob_id))
    except blobs.DamagedBlobError as error:
        raise KbqError(f"{name} is damaged: {error}. {remedy}") from error
