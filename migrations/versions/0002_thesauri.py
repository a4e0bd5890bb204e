"""Thesauri, equal subjects and several languages."""

import sqlalchemy as sa
from alembic import op

from kbq.db import identifiers, terms
from kbq.records import HANDLE, Category, handle_in

revision = "0002"
down_revision = "0001"


# The stages of each kind of job at revision 0001, which stored their positions.
_STAGES = {
    "ingest": ("read",),
    "embed": ("fit encoder", "embed"),
    "train": ("fit encoder", "embed", "train"),
    "classify": ("classify",),
    "retrain": ("fit encoder", "embed", "train", "classify", "prune"),
}


def upgrade() -> None:
    _name_stages()
    _extend_papers()
    _link_handles()
    _extend_schemes()
    _index_categories()
    _add_users()
    _add_stamps()
    _widen_label_index()
    _extend_reviewing()
    op.add_column("kb_entities", _text("languages", default=""))


def _text(name: str, default: str | None = None) -> sa.Column[str]:
    return sa.Column(name, sa.Text(), nullable=default is None, server_default=default)


def _switch(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())


def _extend_schemes() -> None:
    for setting in (
        _text("tagging", default="primary"),
        _text("language"),
        _text("marc_field"),
        _text("marc_source"),
        _switch("broader"),
        sa.Column("size", sa.Integer(), nullable=False, server_default="0"),
        _text("numbering"),
    ):
        op.add_column("schemes", setting)
    for detail in (
        _text("notation"),
        _text("details", default=""),
        _switch("heading"),
        sa.Column("heading_mark", sa.Boolean()),
        _switch("respelled"),
    ):
        op.add_column("categories", detail)
    op.execute(
        "UPDATE schemes SET size = "
        "(SELECT count(*) FROM categories WHERE scheme_id = schemes.id AND NOT retired)"
    )
    # Nothing says which ids a later version spelled otherwise, so any of them may have been.
    op.execute(
        "UPDATE categories SET respelled = true "
        "WHERE scheme_id IN (SELECT id FROM schemes WHERE version > 1)"
    )
    for name, where in (
        ("ix_categories_irregular", sa.text("retired OR respelled OR heading OR heading_mark")),
        ("ix_categories_marked", sa.text("automatic IS NOT NULL")),
    ):
        op.create_index(
            name, "categories", ["scheme_id"], sqlite_where=where, postgresql_where=where
        )


def _index_categories() -> None:
    term = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.create_table(
        "category_terms",
        sa.Column("scheme_id", sa.Integer(), nullable=False),
        sa.Column("role", sa.Integer(), nullable=False),
        sa.Column("term", term, nullable=False),
        sa.Column("category_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["scheme_id"],
            ["schemes.id"],
            name=op.f("fk_category_terms_scheme_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint(
            "scheme_id", "role", "term", "category_id", name=op.f("pk_category_terms")
        ),
        sqlite_with_rowid=False,
    )
    stored = sa.table(
        "categories",
        *map(sa.column, ("scheme_id", "id", "external_id", "name", "uri")),
        *(sa.column(name, sa.JSON()) for name in ("synonyms", "parents", "former_names")),
    )
    by_scheme: dict[int, dict[int, Category]] = {}
    for row in op.get_bind().execute(sa.select(stored)):
        by_scheme.setdefault(row.scheme_id, {})[row.id] = Category(
            row.external_id,
            row.name,
            uri=row.uri,
            synonyms=row.synonyms,
            parents=row.parents,
            former_names=row.former_names,
        )
    # The index must be in the form in which the running program asks it.
    for scheme_id, by_row in by_scheme.items():
        terms.add(op.get_bind(), scheme_id, by_row)


def _extend_papers() -> None:
    op.add_column("papers", _text("language"))
    for name in ("authors", "source", "versions", "full_text"):
        op.add_column("papers", _text(name, default=""))


def _link_handles() -> None:
    """So that DSpace's own file finds the papers that were harvested from it."""
    op.create_index(op.f("ix_paper_identifiers_paper_id"), "paper_identifiers", ["paper_id"])
    table = sa.table("paper_identifiers", *map(sa.column, ("value", "namespace", "paper_id")))
    harvested = sa.select(table.c.value, table.c.paper_id).where(table.c.namespace == "oai")
    links: dict[tuple[str, str], int] = {}
    for value, paper_id in op.get_bind().execute(harvested):
        if handle := handle_in(value):
            link = (HANDLE, handle)
            links[identifiers.shared(link, paper_id) if link in links else link] = paper_id
    rows = [{"namespace": key[0], "value": key[1], "paper_id": one} for key, one in links.items()]
    op.bulk_insert(table, rows)


def _name_stages() -> None:
    op.add_column("jobs", sa.Column("stage_name", sa.Text()))
    jobs = sa.table("jobs", *map(sa.column, ("kind", "stage", "stage_name")))
    for kind, names in _STAGES.items():
        for position, name in enumerate(("prepared", *names), -1):
            there = jobs.update().where(jobs.c.kind == kind, jobs.c.stage == position)
            op.execute(there.values(stage_name=name))
    op.drop_column("jobs", "stage")
    op.alter_column("jobs", "stage_name", new_column_name="stage")
    op.drop_column("job_steps", "stage")  # a step has its stage's name already
    op.add_column("job_steps", sa.Column("phase", sa.Text()))


def _extend_reviewing() -> None:
    op.add_column("decisions", _text("kind", default="decision"))
    op.add_column("decisions", sa.Column("undoes", sa.Integer()))
    op.create_index(op.f("ix_decisions_decided_by_id"), "decisions", ["decided_by", "id"])
    op.create_table(
        "leases",
        sa.Column("scheme_id", sa.Integer(), nullable=False),
        sa.Column("paper_id", sa.Integer(), nullable=False),
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("on_sheet", sa.Boolean(), nullable=False),
        sa.Column("audit", sa.Boolean(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("skipped_by", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["scheme_id"], ["schemes.id"], name=op.f("fk_leases_scheme_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["paper_id"], ["papers.id"], name=op.f("fk_leases_paper_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("scheme_id", "paper_id", name=op.f("pk_leases")),
    )


def _widen_label_index() -> None:
    primary = sa.text("position = 0")
    op.drop_index("uq_labels_primary", "labels")
    op.create_index(
        "uq_labels_primary",
        "labels",
        ["scheme_id", "paper_id", "position"],
        unique=True,
        sqlite_where=primary,
        postgresql_where=primary,
    )


def _add_stamps() -> None:
    joined_at = sa.Column("joined_at", sa.BigInteger(), nullable=False, server_default="0")
    op.add_column("collection_papers", joined_at)
    op.create_table(
        "stamps",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("stamp", sa.BigInteger(), nullable=False),
        sa.Column("visible_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_stamps")),
    )
    op.create_index(op.f("ix_stamps_visible_at"), "stamps", ["visible_at"])


def _add_users() -> None:
    op.create_table(
        "users",
        sa.Column("id", sa.Integer(), nullable=False),
        *(
            sa.Column(name, sa.Text(), nullable=False)
            for name in ("name", "name_key", "role", "token_hash")
        ),
        sa.Column("added_at", sa.DateTime(timezone=True), nullable=False),
        sa.CheckConstraint("role IN ('reader', 'reviewer', 'admin')", name=op.f("ck_users_role")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_users")),
        sa.UniqueConstraint("name_key", name=op.f("uq_users_name_key")),
        sa.UniqueConstraint("token_hash", name=op.f("uq_users_token_hash")),
    )
    op.create_table(
        "sessions",
        sa.Column("key_hash", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("fk_sessions_user_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("key_hash", name=op.f("pk_sessions")),
    )
