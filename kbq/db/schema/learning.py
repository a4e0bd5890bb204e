"""Encoders, models and what they have made, and the entities that models learn from."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Float,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
)

from kbq.db.schema.columns import (
    Moment,
    metadata,
    one_of,
    part_of,
    partial_index,
    refers,
    required,
    row_id,
)

blobs = Table(
    "blobs",
    metadata,
    row_id(),
    required("size", BigInteger),
    required("sha256", Text),
    sqlite_autoincrement=True,
)

blob_pieces = Table(
    "blob_pieces",
    metadata,
    part_of("blob_id", "blobs"),
    Column("position", Integer, primary_key=True),
    required("data", LargeBinary),
)

encoders = Table(
    "encoders",
    metadata,
    row_id(),
    required("kind", Text),
    required("settings", JSON),
    required("dimensions", Integer),
    required("library_characters", BigInteger),  # how much text there was to learn from
    refers("blob_id", "blobs"),
    required("created_at", Moment),
    Column("name", Text, nullable=False, server_default=""),
    Column("series", Integer, nullable=False, server_default="0"),
    sqlite_autoincrement=True,
)

embeddings = Table(
    "embeddings",
    metadata,
    part_of("encoder_id", "encoders"),
    refers("paper_id", "papers", key=True),
    required("content_hash", BigInteger),
    required("vector", LargeBinary),  # little-endian float16
)

models = Table(
    "models",
    metadata,
    row_id(),
    refers("scheme_id", "schemes"),
    required("scheme_version", Integer),
    required("state", Text),
    required("method", Text),
    required("settings", JSON),
    required("seed", BigInteger),
    refers("encoder_id", "encoders", optional=True),
    required("categories", JSON),
    required("data", JSON),
    Column("validation", JSON(none_as_null=True)),
    Column("target", JSON(none_as_null=True)),  # the precision asked for, and its threshold
    Column("comparison", JSON(none_as_null=True)),  # with the model that it challenged
    refers("previous_id", "models", optional=True),  # the model that a rollback restores
    refers("blob_id", "blobs", optional=True),  # null once pruned
    refers("job_id", "jobs"),
    required("created_at", Moment),
    Column("promoted_at", Moment),
    one_of("state", "candidate", "active", "replaced", "refused", "rolled back"),
    partial_index("uq_models_active", "scheme_id", where="state = 'active'", unique=True),
    sqlite_autoincrement=True,
)

model_papers = Table(
    "model_papers",
    metadata,
    part_of("model_id", "models"),
    refers("paper_id", "papers", key=True),
    sqlite_with_rowid=False,
)

held_out_papers = Table(
    "held_out_papers",
    metadata,
    part_of("model_id", "models"),
    refers("paper_id", "papers", key=True),
    required("labels", Text),  # category ids at that time, one to a line
    required("tags", Text),
    required("ranking", Text),  # as in `predictions`, from before the paper was learnt from
    # The fields that this rests on. Empty if it proves nothing, as when it read the answer.
    Column("fields", Text, nullable=False, server_default=""),
    Column("reductions", Text, nullable=False, server_default=""),  # JSON or empty: from fewer
    Column("measured_on", Text, nullable=False, server_default=""),  # the fields, if those fewer
)

# What an imported model learnt from, as hashes: see kbq/catalog/models/learnt_records.py.
learnt_texts = Table(
    "learnt_texts",
    metadata,
    part_of("model_id", "models"),
    Column("hash", BigInteger, primary_key=True),
    sqlite_with_rowid=False,
)

# The papers that have been compared with those. The ones that match are in `model_papers`.
examined_papers = Table(
    "examined_papers",
    metadata,
    part_of("model_id", "models"),
    refers("paper_id", "papers", key=True),
    required("content_hash", BigInteger),
    sqlite_with_rowid=False,
)

predictions = Table(
    "predictions",
    metadata,
    part_of("model_id", "models"),
    refers("paper_id", "papers", key=True),
    required("content_hash", BigInteger),
    refers("job_id", "jobs"),
    Column("abstention", Text),
    required("tags", Text),  # category ids, one to a line
    required("ranking", Text),  # JSON: up to ten of [category id, score, confidence]
)

doubt_searches = Table(
    "doubt_searches",
    metadata,
    refers("scheme_id", "schemes", key=True),
    required("fingerprint", Text),  # of the catalogued records
    required("last_decision", Integer),  # that it knew of
)

doubts = Table(
    "doubts",
    metadata,
    refers("scheme_id", "schemes", key=True),
    refers("paper_id", "papers", key=True),
    required("scheme_version", Integer),  # these three as they were judged
    required("content_hash", BigInteger),
    required("subjects", Text),
    required("chance", Float),  # of any mistake
    required("wrong", JSON),  # these two by category id, with the chance of each
    required("missing", JSON),
    required("alternatives", JSON),
)

kb_entities = Table(
    "kb_entities",
    metadata,
    row_id(),
    required("source", Text),
    required("source_id", Text),
    required("name", Text),
    required("aliases", JSON),
    required("identifiers", JSON),
    required("text", Text),
    Column("vector", LargeBinary),
    required("origin", Text),
    Column("revision", Text),
    Column("languages", Text, nullable=False, server_default=""),  # JSON or empty: labels and texts
    UniqueConstraint("source", "source_id"),
)

# What linking looks entities up by: their stemmed names, and their ids.
kb_keys = Table(
    "kb_keys",
    metadata,
    Column("key", Text, primary_key=True),
    part_of("entity_id", "kb_entities"),
    Index(None, "entity_id"),
    sqlite_with_rowid=False,
)

kb_relations = Table(
    "kb_relations",
    metadata,
    part_of("entity_id", "kb_entities"),
    Column("predicate", Text, primary_key=True),
    Column("target", Text, primary_key=True),  # a source id, which need not be stored
    sqlite_with_rowid=False,
)

# Set by `kbq kb pin`. They outrank the pins in the scheme's file, and outlast its versions.
category_pins = Table(
    "category_pins",
    metadata,
    refers("category_id", "categories", key=True),
    Column("source", Text, primary_key=True),
    required("names", JSON),
)

category_links = Table(
    "category_links",
    metadata,
    refers("category_id", "categories", key=True),
    part_of("entity_id", "kb_entities"),
    required("score", Float),
    required("pinned", Boolean),
)
