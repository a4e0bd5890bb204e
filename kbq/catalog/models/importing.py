"""Checks the model of a file, and makes it one of the library's."""

import hashlib
import io
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

from kbq.archives import DamagedError
from kbq.catalog.models import encoders, promotion, registry, targets
from kbq.catalog.schemes import model_schemes
from kbq.catalog.schemes.model_schemes import CategoryMap
from kbq.catalog.schemes.scheme import Scheme, choose_scheme
from kbq.db import blobs, embeddings, learnt_texts, models
from kbq.db.engine import Tx, lock_catalog
from kbq.errors import InputError, KbqError, counted
from kbq.formats.model_files import ModelFile
from kbq.learning import artefacts, sharing
from kbq.learning.encoders import ENCODERS
from kbq.learning.encoders.contract import Encoder
from kbq.learning.method import parse_settings
from kbq.learning.methods import METHODS
from kbq.learning.policy.policies import POLICIES
from kbq.learning.tagger import Tagger
from kbq.records import MODEL_FIELDS, SOURCES, Json, match_key
from kbq.results.model_files import ModelCard
from kbq.results.models import Origin

_TRIAL_TEXTS = 20


@dataclass(frozen=True)
class CheckedModel:
    file: ModelFile
    tagger: Tagger
    encoder: Encoder | None


class Stored(NamedTuple):
    model: int
    new_scheme: bool
    warnings: list[str]


def checked(file: ModelFile) -> CheckedModel:
    card, data = file.card, file.card.data
    newer = {*data.fields, *(data.kb or ()), card.method} - {*MODEL_FIELDS, *SOURCES, *METHODS}
    if newer:
        raise InputError(f'this kbq is too old for a model with "{min(newer)[:40]}". Upgrade kbq.')
    tagger, encoder = sharing.unpacked(file.model, file.encoder)
    if fault := next(_faults(file, tagger, encoder), None):
        raise DamagedError(fault)
    names = [category.name for category in file.scheme.categories[:_TRIAL_TEXTS]]
    sharing.try_out(tagger, encoder, names)
    return CheckedModel(file, tagger, encoder)


def _faults(file: ModelFile, tagger: Tagger, encoder: Encoder | None) -> Iterator[str]:
    card, data = file.card, file.card.data
    if type(tagger.method) is not METHODS.get(card.method):
        yield "the model is not of the method that its card names"
    if card.encoder and type(encoder) is not ENCODERS.get(card.encoder.kind):
        yield "the encoder is not of the kind that its card names"
    if data.tagging not in POLICIES or (
        type(tagger.calibration) is not POLICIES[data.tagging].calibration()
    ):
        yield "the model is not for the tagging that its card names"
    if not (data.read_fields and set(data.fields) <= set(MODEL_FIELDS)):
        yield "its card names impossible fields"
    keys = set(map(match_key, tagger.categories))
    if len(keys) < len(tagger.categories):
        yield "the model has a category twice"
    if not keys <= {match_key(category.id) for category in file.scheme.categories}:
        yield "the model has a category that its scheme lacks"
    counts = (card.seed, data.papers, card.encoder.library_characters if card.encoder else 0)
    if not all(0 <= count < 1 << 62 for count in counts):
        yield "its card has an impossible number"
    if card.validation and len(card.validation.accuracy_interval) != 2:
        yield "its card has an impossible measure"
    if data.papers > card.erased_papers and not file.learnt_texts:
        yield "it does not say which records it learnt from"
    try:
        _settings_of(card)
    except KbqError:
        yield "the settings on its card are not the method's"


def _settings_of(card: ModelCard) -> Json:
    """Retraining takes them, so they must pass as those of `kbq train` do."""
    given = {name: str(value) for name, value in card.settings.items()}
    return asdict(parse_settings(METHODS[card.method].Settings, given))


def store(tx: Tx, model: CheckedModel, scheme_name: str, job_id: int) -> Stored:
    """It is a candidate, or active if it is the scheme's first. Either way it is yet unproven."""
    lock_catalog(tx)
    file = model.file
    if is_new := not model_schemes.exists(tx, scheme_name):
        model_schemes.create(tx, scheme_name, file.scheme)
    mapped = model_schemes.map_categories(tx, scheme_name, file.scheme, model.tagger.categories)
    scheme = choose_scheme(tx, scheme_name)
    digest = hashlib.sha256(file.model)
    digest.update("\n".join(mapped.ids).encode())
    twins = (
        other.id
        for other in models.all_models(tx)
        if other.blob_id
        and (other.scheme_id, other.data.fingerprint) == (scheme.id, digest.hexdigest())
    )
    warnings = list(_warnings(scheme, file, mapped, is_new))
    if model_id := next(twins, None):
        models.remove_held_out(tx, model_id)
        warnings.append(f"This file was imported before, as model {model_id}, which is tried anew.")
    else:
        model_id = _add(tx, model, scheme, mapped, digest.hexdigest(), job_id)
    if models.active(tx, scheme.id) is None:
        promotion.promote(tx, model_id)
    return Stored(model_id, is_new, warnings)


def _add(
    tx: Tx, model: CheckedModel, scheme: Scheme, mapped: CategoryMap, fingerprint: str, job_id: int
) -> int:
    file, card, packed = model.file, model.file.card, model.file.model
    if mapped.ids != model.tagger.categories:
        packed = artefacts.pack(replace(model.tagger, categories=mapped.ids))
    own_ids = zip(model.tagger.categories, mapped.ids, strict=True)
    origin = Origin(
        version=card.version,
        scheme=card.scheme,
        trained_at=card.trained_at,
        validation=card.validation,
        erased_papers=card.erased_papers,
    )
    sizes = {own: file.scheme.papers[key] for key, own in own_ids if key in file.scheme.papers}
    model_id = models.add(
        tx,
        scheme_id=scheme.id,
        scheme_version=scheme.version,
        method=card.method,
        settings=_settings_of(card),
        seed=card.seed,
        encoder_id=_encoder_id(tx, model),
        categories=mapped.ids,
        data=replace(
            card.data, per_category=sizes, fingerprint=fingerprint, collection=None, imported=origin
        ),
        blob_id=blobs.store(tx, io.BytesIO(packed)),
        job_id=job_id,
    )
    learnt_texts.add(tx, model_id, file.learnt_texts)
    targets.set_threshold(tx, scheme, registry.get(tx, model_id))
    return model_id


def _encoder_id(tx: Tx, model: CheckedModel) -> int | None:
    """It gets a name of its own, so that `kbq train` goes on using the library's."""
    card, packed = model.file.card.encoder, model.file.encoder
    if not (card and packed and model.encoder):
        return None
    checksum = hashlib.sha256(packed).hexdigest()
    for row in embeddings.newest_by_series(tx).values():
        if blobs.checksum(tx, row.blob_id) == checksum:
            return row.id
    return encoders.store(tx, f"imported-{card.kind}", model.encoder, card.library_characters)


def _warnings(scheme: Scheme, file: ModelFile, mapped: CategoryMap, is_new: bool) -> Iterator[str]:
    if mapped.lacking:
        lacking = counted(mapped.lacking, "category", "categories")
        yield f'The model has {lacking} that "{scheme.name}" lacks, which it will not suggest.'
    if mapped.unknown and not is_new:
        unknown = counted(mapped.unknown, "category", "categories")
        yield f'"{scheme.name}" has {unknown} that the model does not know.'
    if file.card.data.tagging != scheme.tagging:
        yield (
            f"The model was trained for {file.card.data.tagging} tagging, and the scheme has "
            f"{scheme.tagging}. Its tags follow its own."
        )
    if scheme.precision is None:
        yield (
            f'"{scheme.name}" has no precision target, so the model\'s tags are automatic without '
            "any proof. `kbq models precision 0.8` sets one."
        )
