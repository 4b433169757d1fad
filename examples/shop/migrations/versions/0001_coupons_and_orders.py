"""Coupons and orders"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0001"
down_revision = None

# The type of tb_user.id, which a foreign key must match.
USER_ID = (
    sa.BigInteger()
    .with_variant(mysql.BIGINT(unsigned=True), "mysql", "mariadb")
    .with_variant(sa.Integer(), "sqlite")
)


def owner() -> sa.Column[int]:
    return sa.Column(
        "user_id", USER_ID, sa.ForeignKey("tb_user.id", ondelete="CASCADE"), nullable=False
    )


def upgrade() -> None:
    op.create_table("coupon", sa.Column("id", sa.Integer, primary_key=True), owner())
    op.create_table(
        "orders",
        sa.Column("id", sa.Integer, primary_key=True),
        owner(),
        sa.Column("tea", sa.String(32), nullable=False),
        sa.Column("price", sa.Integer, nullable=False),
        sa.Column("shipped", sa.Boolean, nullable=False),
    )


def downgrade() -> None:
    op.drop_table("orders")
    op.drop_table("coupon")
