"""Customers and leavers"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0002"
down_revision = "0001"

USER_ID = (
    sa.BigInteger()
    .with_variant(mysql.BIGINT(unsigned=True), "mysql", "mariadb")
    .with_variant(sa.Integer(), "sqlite")
)


def user() -> sa.Column[int]:
    return sa.Column(
        "user_id", USER_ID, sa.ForeignKey("tb_user.id", ondelete="CASCADE"), primary_key=True
    )


def upgrade() -> None:
    op.create_table("customer", user(), sa.Column("real_name", sa.String(64), nullable=False))
    op.create_table("leaver", user(), sa.Column("day", sa.Date, nullable=False))


def downgrade() -> None:
    op.drop_table("leaver")
    op.drop_table("customer")
