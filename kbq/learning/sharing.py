"""Makes a model fit to leave its library, and tries one that comes from another."""

import dataclasses
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from kbq.archives import DamagedError, as_damage
from kbq.learning import artefacts, shapes
from kbq.learning.encoders.contract import Encoder
from kbq.learning.tagger import Tagger
from kbq.learning.text.documents import Document, Documents

_Stored = TypeVar("_Stored")


def anonymous(value: _Stored) -> _Stored:
    """Returns a copy that scores the same, and names no record and no word of one.

    A stored class that holds such things has a method `anonymous`, for its own fields.
    """
    part: Any = value
    if isinstance(part, dict):
        part = {key: anonymous(item) for key, item in part.items()}
    elif dataclasses.is_dataclass(type(part)):
        names = (field.name for field in dataclasses.fields(part))
        part = dataclasses.replace(part, **{name: anonymous(getattr(part, name)) for name in names})
        part = part.anonymous() if hasattr(part, "anonymous") else part
    copy: _Stored = part
    return copy


def check(tagger: Tagger, encoder: Encoder | None) -> None:
    """Raises `DamagedError` unless compiled code may read the two."""
    sizes: dict[str, int] = {}
    with as_damage("its parts do not fit together"):
        if encoder is not None:
            shapes.check(encoder, Encoder, {})
            sizes["dimensions"] = encoder.dimensions
        shapes.check(tagger, Tagger, sizes)
    if (encoder is not None) != tagger.method.uses_encoder:
        raise DamagedError("the model and the encoder do not belong together")


def unpacked(model: bytes, encoder: bytes | None) -> tuple[Tagger, Encoder | None]:
    """Returns the two, checked."""
    with as_damage("its model cannot be read"):
        tagger = artefacts.unpack(model, trusted=False)
        made = None if encoder is None else artefacts.unpack(encoder, trusted=False)
    check(tagger, made)
    return tagger, made


def try_out(tagger: Tagger, encoder: Encoder | None, titles: Sequence[str]) -> None:
    """Finds what no shape shows, such as a signal that the ranker reads and no source gives."""
    documents = Documents([Document(title, title) for title in (*titles, "")])
    with as_damage("its model does not run"), np.errstate(all="ignore"):
        documents.vectors = encoder.encode(documents) if encoder else None
        found = tagger.candidates(documents)
        scores = tagger.calibration.rank(found).scores
        if not (np.isfinite(found.primary).all() and ((scores >= 0) & (scores <= 1.001)).all()):
            raise DamagedError("its model gives impossible scores")
        rankings = (prediction.ranking for prediction in tagger.predict(documents))
        if not all(0 <= ranked.score <= 1.001 for ranking in rankings for ranked in ranking):
            raise DamagedError("its model gives impossible scores")
        tagger.explain(documents.take([0]), tagger.categories[:1])
