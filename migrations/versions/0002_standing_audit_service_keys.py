"""Our own tables: bans and roles, the audit trail, and service keys."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0002"
down_revision = "0001"

ID = (
    sa.BigInteger()
    .with_variant(sa.Integer(), "sqlite")
    .with_variant(mysql.BIGINT(unsigned=True), "mysql", "mariadb")
)
# MySQL cannot roll DDL back, so a failed upgrade must be safe to repeat.
OPTIONS: dict[str, Any] = {
    "if_not_exists": True,
    "mysql_charset": "utf8mb4",
    "mariadb_charset": "utf8mb4",
}


def upgrade() -> None:
    op.create_table(
        "hmdp_standing",
        sa.Column("user_id", ID, primary_key=True, autoincrement=False),
        sa.Column("is_admin", sa.Boolean, nullable=False),
        sa.Column("demotions", sa.Integer, nullable=False),
        sa.Column("banned", sa.Boolean, nullable=False),
        sa.Column("deleted", sa.Boolean, nullable=False),
        sa.Column("profile_edited", sa.Boolean, nullable=False),
        sa.Column("generation", sa.Integer, nullable=False),
        sa.Column("swept_at", sa.BigInteger),
        sa.Column("sweep_reason", sa.String(16)),
        sa.Column("sweep_owed_by", sa.String(16)),
        **OPTIONS,
    )
    op.create_table(
        "hmdp_audit",
        sa.Column("id", ID, primary_key=True),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("user_id", ID),
        sa.Column("action", sa.String(32), nullable=False),
        sa.Column("actor", sa.String(80), nullable=False),
        sa.Column("detail", sa.String(80), nullable=False),
        sa.Column("address", sa.String(45), nullable=False),
        sa.Column("network", sa.String(45)),
        **OPTIONS,
    )
    present = {index["name"] for index in sa.inspect(op.get_bind()).get_indexes("hmdp_audit")}
    for name, columns in (("hmdp_audit_user", ["user_id", "id"]), ("hmdp_audit_at", ["at"])):
        if name not in present:
            op.create_index(name, "hmdp_audit", columns)
    op.create_table(
        "hmdp_service_key",
        sa.Column("name", sa.String(64), primary_key=True),
        sa.Column("digest", sa.String(64), nullable=False),
        sa.Column("scope", sa.String(16), nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.UniqueConstraint("digest", name="hmdp_service_key_digest"),
        **OPTIONS,
    )
