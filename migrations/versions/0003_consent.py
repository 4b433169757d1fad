"""When each user agreed to the terms and the privacy policy."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0003"
down_revision = "0002"

ID = (
    sa.BigInteger()
    .with_variant(sa.Integer(), "sqlite")
    .with_variant(mysql.BIGINT(unsigned=True), "mysql", "mariadb")
)


def upgrade() -> None:
    op.create_table(
        "hmdp_consent",
        sa.Column("id", ID, primary_key=True),
        sa.Column("user_id", ID, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("terms_url", sa.Text, nullable=False),
        sa.Column("privacy_url", sa.Text, nullable=False),
        if_not_exists=True,  # MySQL cannot roll DDL back, so a repeat must be safe
        mysql_charset="utf8mb4",
        mariadb_charset="utf8mb4",
    )
    if not sa.inspect(op.get_bind()).has_index("hmdp_consent", "hmdp_consent_user"):
        op.create_index("hmdp_consent_user", "hmdp_consent", ["user_id"])
