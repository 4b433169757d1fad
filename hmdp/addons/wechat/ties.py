"""Which WeChat identity opens which account. Each has at most one of the other."""

import time
from typing import Any

from sqlalchemy import BigInteger, String, UniqueConstraint, delete, insert, or_, select
from sqlalchemy.orm import Mapped, mapped_column

from hmdp.common.digests import digest_of
from hmdp.common.visitor import Visitor
from hmdp.db import accounts, standing
from hmdp.db.engine import Record, Transaction
from hmdp.db.models import Base, Id
from hmdp.errors import NotFound
from hmdp.flows.credential_change import note_own_change
from hmdp.flows.services import current_services
from hmdp.web.shapes import iso_time


class Tie(Base):
    __tablename__ = "hmdp_wechat"
    __table_args__ = (UniqueConstraint("identity", name="hmdp_wechat_identity"),)

    user_id: Mapped[int] = mapped_column(Id, primary_key=True, autoincrement=False)
    # A digest, since openids differ by case and MySQL would compare them without it.
    identity: Mapped[str] = mapped_column(String(64))
    openid: Mapped[str] = mapped_column(String(128))
    phone: Mapped[str] = mapped_column(String(16))
    created_at: Mapped[int] = mapped_column(BigInteger)


def owner_of(openid: str) -> int | None:
    tie = _in_force(Tie.identity == _identity(openid))
    return tie.user_id if tie else None


def describe(user_id: int) -> dict[str, Any] | None:
    tie = _in_force(Tie.user_id == user_id)
    return {"openid": tie.openid, "tiedAt": iso_time(tie.created_at)} if tie else None


def _in_force(condition: Any) -> Record | None:
    """One whose account has left its phone counts for nothing, even if the signal was lost."""
    db = current_services().db
    with db.reading() as connection:
        tie = connection.execute(select(Tie).where(condition)).first()
    account = accounts.by_id(db, tie.user_id) if tie else None
    return tie if tie and account and account.phone == tie.phone else None


def pending(user_id: int, openid: str, phone: str) -> dict[str, Any]:
    """What `add` will need, once the session has opened."""
    generation = accounts.existing(current_services().db, user_id).generation
    return {"openid": openid, "phone": phone, "generation": generation}


def add(user_id: int, visitor: Visitor, *, openid: str, phone: str, generation: int) -> None:
    services, identity = current_services(), _identity(openid)
    row = {"user_id": user_id, "identity": identity, "openid": openid, "phone": phone}
    with services.db.transaction() as tx:
        # A reset or a deletion just after the login must not be followed by a new tie.
        if standing.lock_if_unchanged(tx, user_id, generation):
            tx.execute(delete(Tie).where(or_(Tie.user_id == user_id, Tie.identity == identity)))
            tx.execute(insert(Tie), row | {"created_at": int(time.time())})
            services.audit.add(tx, "add_wechat", user_id, visitor)


def remove(user_id: int, visitor: Visitor) -> None:
    services = current_services()
    account = accounts.existing(services.db, user_id)
    with services.db.transaction() as tx:
        note_own_change(tx, account)  # a login by WeChat that is under way then fails
        if not tx.execute(delete(Tie).where(Tie.user_id == user_id)).rowcount:
            raise NotFound("no_wechat")
        services.audit.add(tx, "remove_wechat", user_id, visitor)


def remove_if_made_with(user_id: int, phone: str) -> None:
    with current_services().db.transaction() as tx:
        tx.execute(delete(Tie).where(Tie.user_id == user_id, Tie.phone == phone))


def erase(tx: Transaction, user_id: int) -> None:
    tx.execute(delete(Tie).where(Tie.user_id == user_id))


def export(user_id: int) -> dict[str, Any]:
    return {"wechat": describe(user_id)}


def _identity(openid: str) -> str:
    return digest_of(f"{current_services().settings.wechat_app_id}:{openid}")
