"""Which WeChat identity opens which account. Each has at most one of the other."""

import time
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    String,
    UniqueConstraint,
    delete,
    insert,
    or_,
    select,
)
from sqlalchemy.orm import Mapped, mapped_column

from hmdp.accounts import queries as accounts
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.models import Standing
from hmdp.accounts.standing import change
from hmdp.addons.encryption import all_secret_keys, keyed_digest
from hmdp.addons.wechat import WECHAT_APP_ID, permits
from hmdp.core.crypto import digest_of
from hmdp.core.db.engine import Record, Transaction
from hmdp.core.db.models import Id
from hmdp.core.db.orm import Model
from hmdp.core.db.statements import insert_if_missing
from hmdp.core.errors import NotFound
from hmdp.core.services import current_services
from hmdp.core.visitor import Visitor
from hmdp.me.credential_change import note_own_change
from hmdp.web.schemas import iso_time


class Tie(Model):
    __tablename__ = "hmdp_wechat"
    __table_args__ = (UniqueConstraint("identity", name="hmdp_wechat_identity"),)

    user_id: Mapped[int] = mapped_column(Id, primary_key=True, autoincrement=False)
    # A digest, since openids differ by case and MySQL would compare them without it.
    identity: Mapped[str] = mapped_column(String(64))
    openid: Mapped[str] = mapped_column(String(128))
    phone: Mapped[str] = mapped_column(String(16))
    created_at: Mapped[int] = mapped_column(BigInteger)


class FormerTie(Model):
    """An identity and a number that it was parted from. It names no user, so it is never erased."""

    __tablename__ = "hmdp_wechat_former"

    digest: Mapped[str] = mapped_column(String(64), primary_key=True)


def owner_of(openid: str) -> int | None:
    tie = _in_force(Tie.identity == _identity(openid))
    return tie.user_id if tie else None


def describe(user_id: int) -> dict[str, Any] | None:
    tie = _in_force(Tie.user_id == user_id)
    return {"openid": tie.openid, "tiedAt": iso_time(tie.created_at)} if tie else None


def _in_force(condition: Any) -> Record | None:
    """One whose account has left its phone counts for nothing, even if the signal was lost."""
    db = current_services().db
    tie = db.first(select(Tie).where(condition))
    account = accounts.by_id(db, tie.user_id) if tie else None
    return tie if tie and account and account.phone == tie.phone else None


def pending(user_id: int, openid: str, phone: str) -> dict[str, Any]:
    """What `add` will need, once the session has opened."""
    generation = accounts.existing(current_services().db, user_id).generation
    return {"openid": openid, "phone": phone, "generation": generation}


def is_taken(user_id: int, openid: str) -> bool:
    """Whether another identity is tied to the account."""
    tie = _in_force(Tie.user_id == user_id)
    return tie is not None and tie.identity != _identity(openid)


def was_parted(openid: str, phone: str) -> bool:
    """Whether the identity once had a tie to an account with that number, and lost it."""
    services, identity = current_services(), _identity(openid)
    digests = [_former(key, identity, phone) for key in all_secret_keys(services)]
    former = select(FormerTie).where(FormerTie.digest.in_(digests))
    void = select(Tie).filter_by(identity=identity, phone=phone)  # if a signal was lost
    is_on_record = services.db.scalar(select(former.exists() | void.exists()))
    return bool(is_on_record) and owner_of(openid) is None


def add(user_id: int, visitor: Visitor, *, openid: str, phone: str, generation: int) -> bool:
    """Store the tie of a login by `phoneCode`, and return whether it is new."""
    is_permitted = permits.take(user_id, generation)
    with current_services().db.transaction() as tx:
        # A reset or a deletion just after the login must not be followed by a new tie.
        if not lock_if_unchanged(tx, user_id, generation):
            return False
        is_overtaken = tx.execute(select(Tie).filter_by(user_id=user_id, phone=phone)).first()
        return (is_permitted or not is_overtaken) and store(tx, user_id, phone, openid, visitor)


def store(tx: Transaction, user_id: int, phone: str, openid: str, visitor: Visitor) -> bool:
    """Replace any tie of the account or of the identity. False if they have this one already."""
    audit = current_services()[AuditTrail]
    row = {"user_id": user_id, "identity": _identity(openid), "phone": phone}
    if tx.execute(select(Tie).filter_by(**row)).first():
        return False
    for owner_id in _end(tx, or_(Tie.user_id == user_id, Tie.identity == row["identity"])):
        # Without the address, which another account's owner would see in their activity.
        audit.add(tx, "remove_wechat", owner_id, Visitor(f"user:{user_id}"))
    tx.execute(insert(Tie), row | {"openid": openid, "created_at": int(time.time())})
    audit.add(tx, "add_wechat", user_id, visitor)
    return True


def remove(user_id: int, visitor: Visitor) -> None:
    services = current_services()
    account = accounts.existing(services.db, user_id)
    with services.db.transaction() as tx:
        note_own_change(tx, account)  # a login by WeChat that is under way then fails
        if not _end(tx, Tie.user_id == user_id):
            raise NotFound("no_wechat")
        services[AuditTrail].add(tx, "remove_wechat", user_id, visitor)


def remove_if_made_with(user_id: int, phone: str) -> None:
    with current_services().db.transaction() as tx:
        _end(tx, Tie.user_id == user_id, Tie.phone == phone)


def erase(tx: Transaction, user_id: int) -> None:
    _end(tx, Tie.user_id == user_id)


def _end(tx: Transaction, *conditions: ColumnElement[bool]) -> list[int]:
    """Turn those ties into former ones, and return their users' ids."""
    ended = tx.execute(select(Tie).where(*conditions)).all()
    for tie in ended:
        digest = _former(current_services().secret_key, tie.identity, tie.phone)
        insert_if_missing(tx, FormerTie, digest=digest)
        tx.execute(delete(Tie).filter_by(user_id=tie.user_id, identity=tie.identity))
    return [tie.user_id for tie in ended]


def _former(secret_key: str | bytes, identity: str, phone: str) -> str:
    return keyed_digest(secret_key, "wechat-former", f"{identity}:{phone}")


def export(user_id: int) -> dict[str, Any]:
    return {"wechat": describe(user_id)}


def _identity(openid: str) -> str:
    return digest_of(f"{WECHAT_APP_ID(current_services().settings)}:{openid}")


def lock_if_unchanged(tx: Transaction, user_id: int, generation: int) -> bool:
    return change(tx, user_id, Standing.generation == generation, generation=generation)
