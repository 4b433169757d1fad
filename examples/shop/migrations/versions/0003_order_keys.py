"""A key for each order's form"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("orders", sa.Column("form_key", sa.String(32)))
    op.create_index("ix_orders_form_key", "orders", ["form_key"], unique=True)


def downgrade() -> None:
    op.drop_index("ix_orders_form_key", "orders")
    op.drop_column("orders", "form_key")
