"""The tutorial's two user tables, unless the database has them already."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0001"
down_revision = None

ID = (
    sa.BigInteger()
    .with_variant(sa.Integer(), "sqlite")
    .with_variant(mysql.BIGINT(unsigned=True), "mysql", "mariadb")
)
COUNT = sa.Integer().with_variant(mysql.INTEGER(unsigned=True), "mysql", "mariadb")
FLAG = sa.SmallInteger().with_variant(mysql.TINYINT(1), "mysql", "mariadb")


def _create_unless_present(name: str, *columns: sa.schema.SchemaItem) -> None:
    if sa.inspect(op.get_bind()).has_table(name):
        return
    op.create_table(
        name,
        *columns,
        sa.Column("create_time", sa.TIMESTAMP, nullable=False, server_default=sa.func.now()),
        sa.Column("update_time", sa.TIMESTAMP, nullable=False, server_default=sa.func.now()),
        mysql_charset="utf8mb4",
        mariadb_charset="utf8mb4",
        sqlite_autoincrement=name == "tb_user",
    )


def upgrade() -> None:
    _create_unless_present(
        "tb_user",
        sa.Column("id", ID, primary_key=True),
        sa.Column("phone", sa.String(16), nullable=False),
        sa.Column("password", sa.String(128), server_default=""),
        sa.Column("nick_name", sa.String(32), server_default=""),
        sa.Column("icon", sa.String(255), server_default=""),
        # The tutorial's spelling. Inside CREATE TABLE, so that no failure can leave it out.
        sa.UniqueConstraint("phone", name="uniqe_key_phone"),
    )
    _create_unless_present(
        "tb_user_info",
        sa.Column("user_id", ID, primary_key=True, autoincrement=False),
        sa.Column("city", sa.String(64), server_default=""),
        sa.Column("introduce", sa.String(128)),
        sa.Column("fans", COUNT, server_default="0"),
        sa.Column("followee", COUNT, server_default="0"),
        sa.Column("gender", FLAG),
        sa.Column("birthday", sa.Date),
        sa.Column("credits", COUNT, server_default="0"),
        sa.Column("level", FLAG, server_default="0"),
    )
