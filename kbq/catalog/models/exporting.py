"""Gathers what a model's file holds."""

from dataclasses import replace
from importlib.metadata import version

from kbq.archives import DamagedError
from kbq.catalog.models import learnt_records, quality, registry
from kbq.catalog.models.stored import load_encoder, load_tagger
from kbq.catalog.schemes import model_schemes
from kbq.catalog.schemes.scheme import scheme_by_id
from kbq.db import embeddings
from kbq.db.engine import Database, now
from kbq.errors import ConflictError
from kbq.formats.model_files import ModelFile
from kbq.learning import artefacts, sharing
from kbq.learning.shapes import UndeclaredError
from kbq.results.model_files import EncoderCard, ModelCard


def contents_of(db: Database, model_id: int) -> ModelFile:
    with db.read() as tx:
        model = registry.choose(tx, None, model_id)
        row = embeddings.encoder(tx, model.encoder_id) if model.encoder_id else None
    tagger = sharing.anonymous(load_tagger(db, model))
    encoder = sharing.anonymous(load_encoder(db, row)) if row else None
    try:
        sharing.check(tagger, encoder)
    except UndeclaredError as error:
        raise ConflictError(
            f"Model {model.id} has a part that cannot be exported, such as the plain names of "
            "authors that kbq 0.2 stored. Run `kbq train`, and export the new model."
        ) from error
    except DamagedError as error:
        raise ConflictError(
            f"No library would import model {model.id}: {error.cause}. Train another."
        ) from error
    with db.read() as tx:
        scheme = scheme_by_id(tx, model.scheme_id)
        hashes, erased = learnt_records.hashes_of_model(tx, model)
        origin = model.data.imported
        card = ModelCard(
            version=version("kbq"),
            exported_at=now(tx),
            trained_at=origin.trained_at if origin else model.created_at,
            scheme=scheme.name,
            scheme_version=scheme.version,
            categories=len(tagger.categories),
            method=model.method,
            settings=model.settings,
            seed=model.seed,
            encoder=EncoderCard(
                kind=row.kind,
                dimensions=row.dimensions,
                settings=row.settings,
                library_characters=row.library_characters,
            )
            if row
            else None,
            data=replace(
                model.data, per_category={}, fingerprint="", collection=None, imported=None
            ),
            erased_papers=erased,
            validation=model.validation and replace(model.validation, gain=None),
            quality=quality.on_held_out_papers(tx, model),
        )
        whole = model_schemes.for_export(tx, scheme, model.data.per_category)
    packed_encoder = artefacts.pack(encoder) if encoder else None
    return ModelFile(card, whole, artefacts.pack(tagger), packed_encoder, hashes)
