"""Who may use the server. Tokens and session keys are stored as hashes."""

from sqlalchemy import Column, Table, Text

from kbq.db.schema.columns import Moment, metadata, one_of, part_of, required, row_id

users = Table(
    "users",
    metadata,
    row_id(),
    required("name", Text),
    Column("name_key", Text, nullable=False, unique=True),  # whatever the letter case
    required("role", Text),
    Column("token_hash", Text, nullable=False, unique=True),
    required("added_at", Moment),
    one_of("role", "reader", "reviewer", "admin"),
)

sessions = Table(
    "sessions",
    metadata,
    Column("key_hash", Text, primary_key=True),
    part_of("user_id", "users", key=False),
    required("expires_at", Moment),
)
