"""A login's method, and the address of a session that was ended from another one."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    # MySQL cannot roll DDL back, so a repeat must be safe.
    present = {column["name"] for column in sa.inspect(op.get_bind()).get_columns("hmdp_audit")}
    for name, length in (("method", 32), ("ended_address", 45)):
        if name not in present:
            op.add_column("hmdp_audit", sa.Column(name, sa.String(length)))
