"""Roles, imported password hashes, and webhooks."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0010"
down_revision = "0009"

ID = (
    sa.BigInteger()
    .with_variant(sa.Integer(), "sqlite")
    .with_variant(mysql.BIGINT(unsigned=True), "mysql", "mariadb")
)


def upgrade() -> None:
    # MySQL cannot roll DDL back, so a repeat of each step must be safe.
    present = {each["name"] for each in sa.inspect(op.get_bind()).get_columns("hmdp_standing")}
    for name, length in (("roles", 660), ("long_password", 512)):
        if name not in present:
            op.add_column("hmdp_standing", sa.Column(name, sa.String(length)))
    _create(
        "hmdp_webhook",
        sa.Column("id", sa.String(16), primary_key=True),
        _required("name", sa.String(64)),
        _required("url", sa.Text),
        _required("encrypted_secret", sa.Text),
        _required("types", sa.Text),
        _required("allow_phone", sa.Boolean),
        _required("is_on", sa.Boolean),
        _required("last_error", sa.String(80)),
        _required("leased_to", sa.String(16)),
        _required("leased_until", sa.BigInteger),
        sa.UniqueConstraint("name", name="hmdp_webhook_name"),
    )
    _create(
        "hmdp_webhook_event",
        sa.Column("id", ID, primary_key=True),
        _required("endpoint_id", sa.String(16)),
        _required("user_id", ID),
        _required("message_id", sa.String(40)),
        _required("type", sa.String(32)),
        _required("at", sa.BigInteger),
        _required("data", sa.Text),
        _required("attempts", sa.Integer),
        _required("due_at", sa.BigInteger),
        sqlite_autoincrement=True,  # or a delivered row's id would be given again
    )
    indexes = {"due": ["endpoint_id", "due_at"], "user": ["user_id", "endpoint_id"], "at": ["at"]}
    for name, columns in indexes.items():
        index = f"hmdp_webhook_event_{name}"
        if not sa.inspect(op.get_bind()).has_index("hmdp_webhook_event", index):
            op.create_index(index, "hmdp_webhook_event", columns)


def _required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _create(name: str, *parts: Any, **options: Any) -> None:
    charsets = {"mysql_charset": "utf8mb4", "mariadb_charset": "utf8mb4"}
    op.create_table(name, *parts, if_not_exists=True, **charsets, **options)
