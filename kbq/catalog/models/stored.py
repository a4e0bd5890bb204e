"""Loads models and encoders from the database, and keeps the last few in memory."""

import threading
import time
from collections.abc import Collection
from dataclasses import dataclass, field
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

_SPARE = 4  # room for two models and their encoders, besides those that a server keeps warm
_IDLE_SECONDS = 30  # for which a server holds a spare one


@dataclass
class _Slot:
    """Threads that want the same model wait for one of them to load it."""

    content: Any = None
    is_warm: bool = False
    used_at: float = 0
    loading: threading.Lock = field(default_factory=threading.Lock)


# By database and blob id, which is never used twice. The last one used comes last.
_slots: dict[tuple[object, int], _Slot] = {}
_arranging = threading.Lock()


def load_tagger(db: Database, model: ModelRow) -> Tagger:
    remedy = "Promote another one from `kbq models list`, or run `kbq train --promote`."
    tagger: Tagger = _load(db, registry.blob_of(model), f"Model {model.id}", remedy)
    return tagger


def load_encoder(db: Database, row: EncoderRow) -> Encoder:
    remedy = (
        f"Load it again or run `kbq embed --encoder {row.name} --refit`, "
        f"then `kbq train --encoder {row.name} --promote`."
    )
    encoder: Encoder = _load(db, row.blob_id, f"The encoder {row.id}", remedy)
    return encoder


def is_loaded(db: Database, model: ModelRow) -> bool:
    slot = _slots.get((db.engine, registry.blob_of(model)))
    return bool(slot and slot.content is not None)


def keep_only(db: Database, blob_ids: Collection[int]) -> None:
    """Hold these once they are loaded, however many, and let go of those that were held before.

    Idle spares go too: a request that began before a promotion may load the former model again.
    """
    recently = time.monotonic() - _IDLE_SECONDS
    wanted = {(db.engine, blob_id) for blob_id in blob_ids}
    with _arranging:
        for key in [key for key in _slots if key[0] is db.engine and key not in wanted]:
            if _slots[key].is_warm or _slots[key].used_at < recently:
                del _slots[key]
        for key in wanted:
            _slots.setdefault(key, _Slot()).is_warm = True


def _load(db: Database, blob_id: int, name: str, remedy: str) -> Any:
    key = db.engine, blob_id
    with _arranging:
        slot = _slots[key] = _slots.pop(key, _Slot())
        slot.used_at = time.monotonic()
        for unused in [other for other in _slots if not _slots[other].is_warm][:-_SPARE]:
            del _slots[unused]
    with slot.loading:
        if slot.content is None:
            try:
                slot.content = artefacts.unpack(blobs.read_checked(db, blob_id))
            except blobs.DamagedBlobError as error:
                raise KbqError(f"{name} is damaged: {error}. {remedy}") from error
        return slot.content
