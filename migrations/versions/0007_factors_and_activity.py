"""Second factors, passkeys, each user's last activity and former phone, and who made each key."""

import secrets
import time
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0007"
down_revision = "0006"

ID = (
    sa.BigInteger()
    .with_variant(sa.Integer(), "sqlite")
    .with_variant(mysql.BIGINT(unsigned=True), "mysql", "mariadb")
)


def upgrade() -> None:
    # MySQL cannot roll DDL back, so a repeat of each step must be safe.
    _add("hmdp_standing", sa.Column("factors", sa.String(64)))
    _add("hmdp_standing", sa.Column("former_phone", sa.String(16)))
    _index("hmdp_standing_former_phone", "hmdp_standing", "former_phone")
    _add("hmdp_site", sa.Column("activity_since", sa.BigInteger))
    _add("hmdp_service_key", sa.Column("made_by", sa.String(80)))
    _create("hmdp_activity", _user_as_key(), _required("at", sa.BigInteger))
    _create(
        "hmdp_enrol_link",
        _user_as_key(),
        _required("digest", sa.String(64)),
        _required("expires_at", sa.BigInteger),
        sa.Column("session_id", sa.String(16)),
    )
    _create(
        "hmdp_totp",
        _user_as_key(),
        _required("sealed_secret", sa.String(255)),
        _required("last_step", sa.BigInteger),
        *_of_every_factor(),
    )
    _create(
        "hmdp_recovery_code",
        _user_as_key(),
        sa.Column("digest", sa.String(64), primary_key=True),
        sa.Column("used_at", sa.BigInteger),
        *_of_every_factor(),
    )
    _create(
        "hmdp_passkey",
        sa.Column("id", sa.String(64), primary_key=True),
        _required("user_id", ID),
        _required("name", sa.String(64)),
        _required("credential_id", sa.Text),
        _required("public_key", sa.Text),
        _required("transports", sa.String(128)),
        _required("sign_count", sa.BigInteger),
        sa.Column("used_at", sa.BigInteger),
        *_of_every_factor(),
    )
    _index("hmdp_passkey_user", "hmdp_passkey", "user_id")
    _create("hmdp_passkey_offer", _user_as_key(), _required("at", sa.BigInteger))
    _count_activity_from_now()
    _name_the_makers_of_keys()


def _count_activity_from_now() -> None:
    if not op.get_bind().scalar(sa.text("SELECT COUNT(*) FROM hmdp_site")):
        columns = "hmdp_site (id, name, longest_lifetime, tails_up_to)"
        first_row = sa.text(f"INSERT INTO {columns} VALUES (1, :name, 0, 0)")
        op.get_bind().execute(first_row, {"name": secrets.token_hex(4)})
    since = sa.text("UPDATE hmdp_site SET activity_since = :now WHERE activity_since IS NULL")
    op.get_bind().execute(since, {"now": int(time.time())})


def _name_the_makers_of_keys() -> None:
    """From the audit trail, where it still has the entry. The index on `at` finds it."""
    op.execute(
        "UPDATE hmdp_service_key SET made_by = ("
        " SELECT actor FROM hmdp_audit WHERE action = 'add_service_key'"
        " AND detail = hmdp_service_key.name"
        " AND at BETWEEN hmdp_service_key.created_at AND hmdp_service_key.created_at + 60"
        " ORDER BY at DESC, id DESC LIMIT 1"
        ") WHERE made_by IS NULL"
    )


def _user_as_key() -> sa.Column[Any]:
    return sa.Column("user_id", ID, primary_key=True, autoincrement=False)


def _required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _of_every_factor() -> list[sa.Column[Any]]:
    return [_required("created_at", sa.BigInteger), _required("counts_for_admin", sa.Boolean)]


def _create(name: str, *columns: sa.Column[Any]) -> None:
    op.create_table(
        name, *columns, if_not_exists=True, mysql_charset="utf8mb4", mariadb_charset="utf8mb4"
    )


def _add(table: str, column: sa.Column[Any]) -> None:
    if column.name not in {each["name"] for each in sa.inspect(op.get_bind()).get_columns(table)}:
        op.add_column(table, column)


def _index(name: str, table: str, column: str) -> None:
    if not sa.inspect(op.get_bind()).has_index(table, name):
        op.create_index(name, table, [column])
