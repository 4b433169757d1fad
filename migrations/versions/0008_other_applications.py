"""The OpenID Connect provider's clients, keys and logins, and WeChat identities."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0008"
down_revision = "0007"

ID = (
    sa.BigInteger()
    .with_variant(sa.Integer(), "sqlite")
    .with_variant(mysql.BIGINT(unsigned=True), "mysql", "mariadb")
)


def upgrade() -> None:
    _create(
        "hmdp_wechat",
        sa.Column("user_id", ID, primary_key=True, autoincrement=False),
        _required("identity", sa.String(64)),
        _required("openid", sa.String(128)),
        _required("phone", sa.String(16)),
        _required("created_at", sa.BigInteger),
        sa.UniqueConstraint("identity", name="hmdp_wechat_identity"),
    )
    _create(
        "hmdp_oidc_client",
        sa.Column("id", sa.String(32), primary_key=True),
        _required("name", sa.String(64)),
        _required("secret_digest", sa.String(64)),
        _required("redirect_uris", sa.Text),
        _required("post_logout_uris", sa.Text),
        _required("backchannel_uri", sa.Text),
        _required("allow_phone", sa.Boolean),
        _required("pkce_optional", sa.Boolean),
        _required("created_at", sa.BigInteger),
        sa.UniqueConstraint("name", name="hmdp_oidc_client_name"),
    )
    _create(
        "hmdp_oidc_key",
        sa.Column("id", sa.String(32), primary_key=True),
        _required("public_jwk", sa.Text),
        _required("sealed_pem", sa.Text),
        _required("signs_from", sa.BigInteger),
        sa.Column("published_until", sa.BigInteger),
    )
    _create(
        "hmdp_oidc_grant",
        sa.Column("id", sa.String(64), primary_key=True),
        _required("session_id", sa.String(16)),
        _required("client_id", sa.String(32)),
        _required("user_id", ID),
        _required("scope", sa.String(64)),
        _required("revoked", sa.Boolean),
        _required("created_at", sa.BigInteger),
    )
    _create(
        "hmdp_oidc_watch",
        sa.Column("session_id", sa.String(16), primary_key=True),
        sa.Column("client_id", sa.String(32), primary_key=True),
        _required("user_id", ID),
        _required("sweep_seen", sa.BigInteger),
        _required("has_ended", sa.Boolean),
        _required("attempts", sa.Integer),
        _required("due_at", sa.BigInteger),
    )
    _index("hmdp_oidc_grant_user", "hmdp_oidc_grant", "user_id")
    _index("hmdp_oidc_watch_user", "hmdp_oidc_watch", "user_id")
    _index("hmdp_oidc_watch_due", "hmdp_oidc_watch", "has_ended", "due_at")


def _required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


# MySQL cannot roll DDL back, so a repeat of each step must be safe.
def _create(name: str, *parts: Any) -> None:
    op.create_table(
        name, *parts, if_not_exists=True, mysql_charset="utf8mb4", mariadb_charset="utf8mb4"
    )


def _index(name: str, table: str, *columns: str) -> None:
    if not sa.inspect(op.get_bind()).has_index(table, name):
        op.create_index(name, table, list(columns))
