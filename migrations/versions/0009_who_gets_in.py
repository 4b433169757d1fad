"""Each account's last SMS code, former WeChat links, and more about clients, passkeys and codes."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    # MySQL cannot roll DDL back, so a repeat of each step must be safe.
    _add("hmdp_activity", sa.Column("code_at", sa.BigInteger))
    _add("hmdp_activity", sa.Column("code_phone", sa.String(16)))
    _add("hmdp_activity", sa.Column("vouched_at", sa.BigInteger))
    _add("hmdp_site", sa.Column("verified_up_to", sa.BigInteger))
    _add("hmdp_site", sa.Column("strict_dormancy_since", sa.BigInteger))
    _add("hmdp_audit", sa.Column("attempts", sa.Integer))
    _add("hmdp_oidc_client", sa.Column("made_by", sa.String(80)))
    _add("hmdp_passkey", sa.Column("host", sa.String(255)))
    _add("hmdp_recovery_code", sa.Column("is_unsaved", sa.Boolean))
    op.create_table(
        "hmdp_wechat_former",
        sa.Column("digest", sa.String(64), primary_key=True),
        if_not_exists=True,
        mysql_charset="utf8mb4",
        mariadb_charset="utf8mb4",
    )
    op.execute(
        "UPDATE hmdp_site SET verified_up_to = (SELECT COALESCE(MAX(id), 0) FROM tb_user)"
        " WHERE verified_up_to IS NULL"
    )
    _name_the_makers_of_clients()
    _keep_reused_ids_that_are_in_use()


def _name_the_makers_of_clients() -> None:
    """From the audit trail, where it still has the entry. The index on `at` finds it."""
    op.execute(
        "UPDATE hmdp_oidc_client SET made_by = ("
        " SELECT actor FROM hmdp_audit WHERE action = 'add_oidc_client'"
        " AND detail = hmdp_oidc_client.name"
        " AND at BETWEEN hmdp_oidc_client.created_at AND hmdp_oidc_client.created_at + 60"
        " ORDER BY at DESC, id DESC LIMIT 1"
        ") WHERE made_by IS NULL"
    )


def _keep_reused_ids_that_are_in_use() -> None:
    """From now on a row with a deleted user's id gets a new id. These would lose their data so."""
    op.execute(
        "UPDATE hmdp_standing SET deleted = FALSE"
        " WHERE deleted AND user_id IN (SELECT id FROM tb_user)"
        " AND (banned OR user_id IN (SELECT user_id FROM hmdp_activity))"
    )


def _add(table: str, column: sa.Column[Any]) -> None:
    if column.name not in {each["name"] for each in sa.inspect(op.get_bind()).get_columns(table)}:
        op.add_column(table, column)
