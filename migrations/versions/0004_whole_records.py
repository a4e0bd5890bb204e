"""More of each record."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    _add_doubts()
    _add_publishers()
    _add_whole_headings()
    _add_search_texts()
    _add_uploads()
    _add_written_files()
    _add_imported_models()
    _add_connections()


def _add_doubts() -> None:
    op.create_table(
        "doubt_searches",
        sa.Column("scheme_id", sa.Integer(), sa.ForeignKey("schemes.id"), primary_key=True),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("last_decision", sa.Integer(), nullable=False),
    )
    op.create_table(
        "doubts",
        sa.Column("scheme_id", sa.Integer(), sa.ForeignKey("schemes.id"), primary_key=True),
        sa.Column("paper_id", sa.Integer(), sa.ForeignKey("papers.id"), primary_key=True),
        sa.Column("scheme_version", sa.Integer(), nullable=False),
        sa.Column("content_hash", sa.BigInteger(), nullable=False),
        sa.Column("subjects", sa.Text(), nullable=False),
        sa.Column("chance", sa.Float(), nullable=False),
        sa.Column("wrong", sa.JSON(), nullable=False),
        sa.Column("missing", sa.JSON(), nullable=False),
        sa.Column("alternatives", sa.JSON(), nullable=False),
    )


def _add_publishers() -> None:
    op.add_column("papers", sa.Column("publisher", sa.Text(), nullable=False, server_default=""))


def _add_whole_headings() -> None:
    for table, name in (("schemes", "subdivisions"), ("categories", "derived")):
        op.add_column(
            table, sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
        )
    for table, name in (("schemes", "practice"), ("labels", "runs"), ("decisions", "codes")):
        op.add_column(table, sa.Column(name, sa.Text(), nullable=False, server_default=""))
    op.add_column("decisions", sa.Column("subjects", sa.Text(), nullable=False, server_default=""))
    op.add_column("schemes", sa.Column("digits", sa.Integer()))
    texts = (sa.Column(name, sa.Text(), nullable=False) for name in ("text", "code", "last_code"))
    uses = sa.Column("uses", sa.Integer(), nullable=False)
    _add_table_of_scheme("subdivisions", sa.Column("key", sa.Text()), *texts, uses)
    form = sa.Column("form", sa.Text(), nullable=False)
    _add_table_of_scheme("heading_forms", sa.Column("category_id", sa.Integer()), form)


def _add_table_of_scheme(name: str, key: sa.Column[Any], *columns: sa.Column[Any]) -> None:
    op.create_table(
        name,
        sa.Column("scheme_id", sa.Integer(), nullable=False),
        key,
        *columns,
        sa.PrimaryKeyConstraint("scheme_id", key.name, name=f"pk_{name}"),
        sa.ForeignKeyConstraint(
            ["scheme_id"], ["schemes.id"], name=f"fk_{name}_scheme_id", ondelete="CASCADE"
        ),
        sqlite_with_rowid=False,
    )


def _add_search_texts() -> None:
    op.create_table(
        "search_texts",
        sa.Column("paper_id", sa.Integer(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["paper_id"], ["papers.id"], name=op.f("fk_search_texts_paper_id")),
        sa.PrimaryKeyConstraint("paper_id", name=op.f("pk_search_texts")),
    )


def _add_uploads() -> None:
    op.create_table(
        "uploads",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("sent_by", sa.Text(), nullable=False),
        sa.Column("sent_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("blob_id", sa.Integer(), nullable=False),
        sa.Column("encoding", sa.Text()),
        sa.Column("preview", sa.JSON(), nullable=False),
        sa.Column("collection", sa.Text()),
        sa.Column("jobs", sa.JSON(), nullable=False),
        sa.Column("tagged_blob_id", sa.Integer()),
        sa.Column("tagged", sa.JSON()),
        *(
            sa.ForeignKeyConstraint([column], ["blobs.id"], name=op.f(f"fk_uploads_{column}"))
            for column in ("blob_id", "tagged_blob_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_uploads")),
        sqlite_autoincrement=True,
    )


def _add_written_files() -> None:
    op.add_column(
        "written_tags",
        sa.Column("was_marked", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    op.create_table(
        "written_files",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_written_files")),
    )


def _add_imported_models() -> None:
    def of_model(table: str) -> sa.ForeignKeyConstraint:
        name = op.f(f"fk_{table}_model_id")
        return sa.ForeignKeyConstraint(["model_id"], ["models.id"], name=name, ondelete="CASCADE")

    op.create_table(
        "learnt_texts",
        sa.Column("model_id", sa.Integer(), nullable=False),
        sa.Column("hash", sa.BigInteger(), nullable=False),
        of_model("learnt_texts"),
        sa.PrimaryKeyConstraint("model_id", "hash", name=op.f("pk_learnt_texts")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "examined_papers",
        sa.Column("model_id", sa.Integer(), nullable=False),
        sa.Column("paper_id", sa.Integer(), nullable=False),
        sa.Column("content_hash", sa.BigInteger(), nullable=False),
        of_model("examined_papers"),
        sa.ForeignKeyConstraint(
            ["paper_id"], ["papers.id"], name=op.f("fk_examined_papers_paper_id")
        ),
        sa.PrimaryKeyConstraint("model_id", "paper_id", name=op.f("pk_examined_papers")),
        sqlite_with_rowid=False,
    )


def _add_connections() -> None:
    def required(**kinds: sa.types.TypeEngine[Any]) -> list[sa.Column[Any]]:
        return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]

    def refers(table: str, column: str, ondelete: str | None = None) -> sa.ForeignKeyConstraint:
        name, target = op.f(f"fk_{table}_{column}"), f"{column.removesuffix('_id')}s.id"
        return sa.ForeignKeyConstraint([column], [target], name, ondelete=ondelete)

    number, text, moment = sa.Integer(), sa.Text(), sa.DateTime(timezone=True)
    op.create_table(
        "connections",
        *required(id=number, name=text, kind=text, url=text, writes=sa.Boolean(), rate=sa.Float()),
        sa.Column("listed_at", moment),
        sa.Column("all_listed_at", moment),
        *required(uncopied=number),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_connections")),
        sa.UniqueConstraint("name", name=op.f("uq_connections_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "record_copies",
        *required(connection_id=number, key=text),
        sa.Column("paper_id", number),
        *required(content=sa.LargeBinary(), listed_by=number, skipped_by=number),
        sa.Column("settled_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("connection_id", "key", name=op.f("pk_record_copies")),
        refers("record_copies", "connection_id", "CASCADE"),
        refers("record_copies", "paper_id"),
    )
    op.create_table(
        "journal",
        *required(job_id=number, key=text, connection_id=number),
        sa.Column("paper_id", number),
        *required(outcome=text, cause=text, change=sa.JSON()),
        *required(old_content=sa.LargeBinary(), new_content=sa.LargeBinary()),
        sa.PrimaryKeyConstraint("job_id", "key", name=op.f("pk_journal")),
        refers("journal", "job_id", "CASCADE"),
        refers("journal", "connection_id", "CASCADE"),
        refers("journal", "paper_id"),
    )
    for table, *columns in (
        ("record_copies", "paper_id"),
        ("journal", "connection_id", "outcome"),
        ("journal", "paper_id"),
    ):
        op.create_index(op.f("_".join(("ix", table, *columns))), table, columns)
