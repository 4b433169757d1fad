"""The phone prefixes and networks that get no code."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "hmdp_block",
        sa.Column("pattern", sa.String(64), primary_key=True),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        if_not_exists=True,  # MySQL cannot roll DDL back, so a repeat must be safe
        mysql_charset="utf8mb4",
        mariadb_charset="utf8mb4",
    )
