"""The record of endings, facts about the whole site, and an index of how phones end."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0004"
down_revision = "0003"

ID = (
    sa.BigInteger()
    .with_variant(sa.Integer(), "sqlite")
    .with_variant(mysql.BIGINT(unsigned=True), "mysql", "mariadb")
)


def _create(name: str, *columns: sa.schema.SchemaItem) -> None:
    op.create_table(
        name,
        *columns,
        if_not_exists=True,  # MySQL cannot roll DDL back, so a repeat must be safe
        mysql_charset="utf8mb4",
        mariadb_charset="utf8mb4",
        sqlite_autoincrement=name == "hmdp_ending",  # or a pruned row's id would be given again
    )


def upgrade() -> None:
    _create(
        "hmdp_ending",
        sa.Column("id", ID, primary_key=True),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("user_id", ID, nullable=False),
        sa.Column("reason", sa.String(16), nullable=False),
        sa.Column("session_id", sa.String(16)),
        sa.Column("cutoff", sa.BigInteger),
        sa.Column("kept_id", sa.String(16)),
    )
    indexes = {"hmdp_ending_user": ["user_id", "session_id"], "hmdp_ending_at": ["at"]}
    for name, columns in indexes.items():
        if not sa.inspect(op.get_bind()).has_index("hmdp_ending", name):
            op.create_index(name, "hmdp_ending", columns)
    _create(
        "hmdp_site",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("name", sa.String(8), nullable=False),
        sa.Column("longest_lifetime", sa.BigInteger, nullable=False),
        sa.Column("tails_up_to", ID, nullable=False),
    )
    _create(
        "hmdp_phone_tail",
        sa.Column("tail", sa.String(4), primary_key=True),
        sa.Column("user_id", ID, primary_key=True, autoincrement=False),
    )
