"""The declared schema. A change here needs a migration; a test compares the two."""

from kbq.db.schema.access import sessions, users
from kbq.db.schema.columns import Moment, metadata
from kbq.db.schema.knowledge import (
    category_links,
    category_pins,
    kb_entities,
    kb_keys,
    kb_relations,
)
from kbq.db.schema.learning import (
    blob_pieces,
    blobs,
    embeddings,
    encoders,
    held_out_papers,
    model_papers,
    models,
    predictions,
)
from kbq.db.schema.ledger import (
    harvests,
    ingested_lines,
    job_steps,
    jobs,
    rejects,
    schedules,
    workers,
)
from kbq.db.schema.library import (
    categories,
    category_terms,
    collection_papers,
    collections,
    decisions,
    labels,
    paper_identifiers,
    papers,
    schemes,
    tag_states,
)

__all__ = [
    "Moment",
    "blob_pieces",
    "blobs",
    "categories",
    "category_links",
    "category_pins",
    "category_terms",
    "collection_papers",
    "collections",
    "decisions",
    "embeddings",
    "encoders",
    "harvests",
    "held_out_papers",
    "ingested_lines",
    "job_steps",
    "jobs",
    "kb_entities",
    "kb_keys",
    "kb_relations",
    "labels",
    "metadata",
    "model_papers",
    "models",
    "paper_identifiers",
    "papers",
    "predictions",
    "rejects",
    "schedules",
    "schemes",
    "sessions",
    "tag_states",
    "users",
    "workers",
]
