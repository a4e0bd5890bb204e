"""More of each record."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    _add_publishers()


def _add_publishers() -> None:
    op.add_column("papers", sa.Column("publisher", sa.Text(), nullable=False, server_default=""))
