"""Uploaded pictures, a moved account's previous number, and the second step of a login."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0012"
down_revision = "0011"

ID = (
    sa.BigInteger()
    .with_variant(sa.Integer(), "sqlite")
    .with_variant(mysql.BIGINT(unsigned=True), "mysql", "mariadb")
)
BYTES = sa.LargeBinary().with_variant(mysql.MEDIUMBLOB(), "mysql", "mariadb")


def upgrade() -> None:
    # MySQL cannot roll DDL back, so a repeat of each step must be safe.
    _add("hmdp_audit", sa.Column("second_step", sa.String(16)))
    _add("hmdp_standing", sa.Column("previous_phone", sa.String(16)))
    if not sa.inspect(op.get_bind()).has_index("hmdp_standing", "hmdp_standing_previous_phone"):
        op.create_index("hmdp_standing_previous_phone", "hmdp_standing", ["previous_phone"])
    if not sa.inspect(op.get_bind()).has_table("hmdp_picture"):
        op.create_table(
            "hmdp_picture",
            sa.Column("user_id", ID, primary_key=True, autoincrement=False),
            sa.Column("name", sa.String(20), nullable=False),
            sa.Column("created_at", sa.BigInteger, nullable=False),
            sa.Column("jpeg", BYTES, nullable=False),
            sa.UniqueConstraint("name", name="hmdp_picture_name"),
        )


def _add(table: str, column: sa.Column[Any]) -> None:
    if column.name not in {each["name"] for each in sa.inspect(op.get_bind()).get_columns(table)}:
        op.add_column(table, column)
