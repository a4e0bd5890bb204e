"""Entities, and their links to categories."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Float,
    Index,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
)

from kbq.db.schema.columns import (
    metadata,
    part_of,
    refers,
    required,
    row_id,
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
