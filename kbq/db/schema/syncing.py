"""Connections to catalogues, the records that they brought, and what was written there."""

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
)

from kbq.db.schema.columns import Moment, metadata, part_of, refers, required, row_id

connections = Table(
    "connections",
    metadata,
    row_id(),
    Column("name", Text, nullable=False, unique=True),
    required("kind", Text),
    required("url", Text),
    required("writes", Boolean),
    required("rate", Float),
    Column("listed_at", Moment),  # when the last finished listing began, by the catalogue's clock
    Column("all_listed_at", Moment),  # likewise, of all records
    required("uncopied", Integer),  # records that the catalogue then counted beyond the copies
    sqlite_autoincrement=True,
)

# Each record as it was last seen. Of a folder, each file's checksum.
record_copies = Table(
    "record_copies",
    metadata,
    part_of("connection_id", "connections"),
    Column("key", Text, primary_key=True),
    refers("paper_id", "papers", optional=True),
    required("content", LargeBinary),
    required("listed_by", Integer),  # the last job
    required("skipped_by", Integer),  # the last job, or 0 once the record has had its tags
    Column("settled_at", BigInteger),  # a stamp; it needs no write unless its tags changed since
    Index(None, "paper_id"),
)

journal = Table(
    "journal",
    metadata,
    part_of("job_id", "jobs"),
    Column("key", Text, primary_key=True),
    part_of("connection_id", "connections", key=False),
    refers("paper_id", "papers", optional=True),
    required("outcome", Text),
    required("cause", Text),
    required("change", JSON),
    required("old_content", LargeBinary),
    required("new_content", LargeBinary),
    Index(None, "connection_id", "outcome"),
    Index(None, "paper_id"),
)
