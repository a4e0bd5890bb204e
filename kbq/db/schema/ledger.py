"""Jobs, their timetable and their workers, and who may use the server."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Index,
    Integer,
    Table,
    Text,
)

from kbq.db.schema.columns import (
    Moment,
    metadata,
    one_of,
    part_of,
    refers,
    required,
    row_id,
)

jobs = Table(
    "jobs",
    metadata,
    row_id(),
    required("kind", Text),
    required("state", Text),
    required("embedded", Boolean),  # run by the command itself, so workers leave it alone
    required("params", JSON),
    Column("stage", Text),  # by name; null until the jobs that it waits for have ended
    Column("result", JSON(none_as_null=True)),
    Column("error", Text),
    required("created_at", Moment),
    Column("started_at", Moment),
    Column("finished_at", Moment),
    one_of("state", "queued", "running", "done", "failed", "cancelled"),
    Index(None, "state"),
    sqlite_autoincrement=True,
)

job_steps = Table(
    "job_steps",
    metadata,
    row_id(),
    part_of("job_id", "jobs", key=False),
    required("name", Text),  # of its stage
    required("queue", Text),
    required("payload", JSON),
    required("state", Text),
    required("attempt", Integer),  # only ever rises: it fences off earlier owners
    required("losses", Integer),  # leases that ran out since the last retry
    required("done", BigInteger),
    required("total", BigInteger),
    Column("result", JSON(none_as_null=True)),  # a checkpoint until the step is done
    Column("error", Text),
    Column("worker", Text),
    Column("published_at", Moment),
    Column("lease_until", Moment),
    Column("started_at", Moment),
    Column("finished_at", Moment),
    Column("phase", Text),  # of a long step, in words
    one_of("state", "queued", "running", "done", "failed"),
    Index(None, "job_id", "state"),
    Index(None, "state"),
    sqlite_autoincrement=True,
)

rejects = Table(
    "rejects",
    metadata,
    row_id(),
    part_of("job_id", "jobs", key=False),
    required("file", Text),
    required("line", Integer),
    required("cause", Text),
    required("text", Text),
    Index(None, "job_id"),
)

# Lets an ingest step notice a repeated id in flat memory. Emptied when the step ends.
ingested_lines = Table(
    "ingested_lines",
    metadata,
    Column("step_id", Integer, primary_key=True),
    Column("paper_id", Integer, primary_key=True),
    required("line", Integer),
    sqlite_with_rowid=False,
)

schedules = Table(
    "schedules",
    metadata,
    row_id(),
    required("kind", Text),
    required("params", JSON),
    required("cron", Text),
    required("time_zone", Text),
    required("next_run", Moment),
    refers("last_job_id", "jobs", optional=True),
    sqlite_autoincrement=True,
)

workers = Table(
    "workers",
    metadata,
    Column("name", Text, primary_key=True),
    required("queues", JSON),
    required("concurrency", Integer),
    required("alive_until", Moment),
)

harvests = Table(
    "harvests",
    metadata,
    Column("key", Text, primary_key=True),  # of the address and the collection
    required("day", Text),  # on which the last whole harvest began, by the repository's clock
)
# Tokens and session keys are stored as hashes.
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

# Files that were sent from a browser to be tagged.
uploads = Table(
    "uploads",
    metadata,
    row_id(),
    required("name", Text),
    required("sent_by", Text),
    required("sent_at", Moment),
    refers("blob_id", "blobs"),
    Column("encoding", Text),
    required("preview", JSON),
    Column("collection", Text),  # by name, once its records are being added
    required("jobs", JSON),
    refers("tagged_blob_id", "blobs", optional=True),
    Column("tagged", JSON(none_as_null=True)),
    sqlite_autoincrement=True,
)
