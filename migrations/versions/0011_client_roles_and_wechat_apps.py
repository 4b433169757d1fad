"""The roles that a client admits, and a WeChat link's identities on the web."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    # MySQL cannot roll DDL back, so a repeat of each step must be safe.
    _add("hmdp_oidc_client", sa.Column("required_roles", sa.Text))
    _add("hmdp_oidc_client", sa.Column("placeholder_email", sa.Boolean))
    for name in ("web_identity", "oa_identity", "union_identity"):
        _add("hmdp_wechat", sa.Column(name, sa.String(64)))
        if not sa.inspect(op.get_bind()).has_index("hmdp_wechat", f"hmdp_wechat_{name}"):
            op.create_index(f"hmdp_wechat_{name}", "hmdp_wechat", [name], unique=True)


def _add(table: str, column: sa.Column[Any]) -> None:
    if column.name not in {each["name"] for each in sa.inspect(op.get_bind()).get_columns(table)}:
        op.add_column(table, column)
