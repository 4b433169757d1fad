"""Which WeChat identity opens which account. Each has at most one of the other."""

import time
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    String,
    UniqueConstraint,
    delete,
    func,
    insert,
    select,
)
from sqlalchemy.orm import Mapped, mapped_column

from hmdp.accounts import queries as accounts
from hmdp.accounts.account_state import change
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.models import AccountState
from hmdp.addons.encryption import all_secret_keys, keyed_digest
from hmdp.addons.wechat import WECHAT_APP_ID, permits
from hmdp.core.crypto import digest_of
from hmdp.core.db import Id, Model, Record, Transaction, insert_if_missing
from hmdp.core.errors import NotFound
from hmdp.core.services import current_services
from hmdp.core.visitor import Visitor
from hmdp.me.credential_change import record_own_change
from hmdp.web.schemas import iso_time


class Link(Model):
    __tablename__ = "hmdp_wechat"
    __table_args__ = (UniqueConstraint("identity", name="hmdp_wechat_identity"),)

    user_id: Mapped[int] = mapped_column(Id, primary_key=True, autoincrement=False)
    # A digest, since openids differ by case and MySQL would compare them without it.
    identity: Mapped[str] = mapped_column(String(64))
    openid: Mapped[str] = mapped_column(String(128))
    phone: Mapped[str] = mapped_column(String(16))
    created_at: Mapped[int] = mapped_column(BigInteger)


class FormerLink(Model):
    """An identity and the number that it was unlinked from. It names no user, so it is kept."""

    __tablename__ = "hmdp_wechat_former"

    digest: Mapped[str] = mapped_column(String(64), primary_key=True)


def owner_of(openid: str) -> int | None:
    link = _in_force(Link.identity == _identity(openid))
    return link.user_id if link else None


def describe(user_id: int) -> dict[str, Any] | None:
    link = _in_force(Link.user_id == user_id)
    return {"openid": link.openid, "tiedAt": iso_time(link.created_at)} if link else None


def count() -> int:
    [(links,)] = current_services().db.read(select(func.count(Link.user_id)), scan=True)
    return int(links)


def _in_force(condition: Any) -> Record | None:
    """Return the matching link, unless its account has since changed its phone."""
    db = current_services().db
    link = db.first(select(Link).where(condition))
    account = accounts.by_id(db, link.user_id) if link else None
    return link if link and account and account.phone == link.phone else None


def pending(user_id: int, openid: str, phone: str) -> dict[str, Any]:
    """Return what `add` will need once the session has opened. A ticket may store it."""
    credential_version = accounts.existing(current_services().db, user_id).credential_version
    return {"openid": openid, "phone": phone, "generation": credential_version}


def is_taken(user_id: int, openid: str) -> bool:
    """Return whether another identity is linked to the account."""
    link = _in_force(Link.user_id == user_id)
    return link is not None and link.identity != _identity(openid)


def was_unlinked(openid: str, phone: str) -> bool:
    """Return whether the identity was once linked to an account with that number, but is not."""
    services, identity = current_services(), _identity(openid)
    digests = [_former(key, identity, phone) for key in all_secret_keys(services)]
    former = select(FormerLink).where(FormerLink.digest.in_(digests))
    void = select(Link).filter_by(identity=identity, phone=phone)  # if a signal was lost
    is_on_record = services.db.scalar(select(former.exists() | void.exists()))
    return bool(is_on_record) and owner_of(openid) is None


def add(user_id: int, visitor: Visitor, link: dict[str, Any]) -> bool:
    """Store the link of a login by `phoneCode`, and return whether it is new."""
    openid, phone, version = link["openid"], link["phone"], link["generation"]
    is_permitted = permits.take(user_id, version)
    with current_services().db.transaction() as tx:
        # A reset or a deletion just after the login must not be followed by a new link.
        unchanged = AccountState.credential_version == version
        if not change(tx, user_id, unchanged, credential_version=version):  # this locks the row
            return False
        is_overtaken = tx.execute(select(Link).filter_by(user_id=user_id, phone=phone)).first()
        return (is_permitted or not is_overtaken) and store(tx, user_id, phone, openid, visitor)


def store(tx: Transaction, user_id: int, phone: str, openid: str, visitor: Visitor) -> bool:
    """Replace any link of the account or the identity. Return False if this one exists."""
    audit = current_services()[AuditTrail]
    row = {"user_id": user_id, "identity": _identity(openid), "phone": phone}
    if tx.execute(select(Link).filter_by(**row)).first():
        return False
    for owner_id in _end(tx, (Link.user_id == user_id) | (Link.identity == row["identity"])):
        # Without the address, which another account's owner would see in their activity.
        audit.add(tx, "remove_wechat", owner_id, Visitor(f"user:{user_id}"))
    tx.execute(insert(Link), row | {"openid": openid, "created_at": int(time.time())})
    audit.add(tx, "add_wechat", user_id, visitor)
    return True


def remove(user_id: int, visitor: Visitor) -> None:
    services = current_services()
    account = accounts.existing(services.db, user_id)
    with services.db.transaction() as tx:
        record_own_change(tx, account)  # a login by WeChat that is under way then fails
        if not _end(tx, Link.user_id == user_id):
            raise NotFound("no_wechat")
        services[AuditTrail].add(tx, "remove_wechat", user_id, visitor)


def remove_if_made_with(user_id: int, phone: str) -> None:
    with current_services().db.transaction() as tx:
        _end(tx, Link.user_id == user_id, Link.phone == phone)


def erase(tx: Transaction, user_id: int) -> None:
    _end(tx, Link.user_id == user_id)


def _end(tx: Transaction, *conditions: ColumnElement[bool]) -> list[int]:
    """Turn those links into former ones, and return their users' ids."""
    ended = tx.execute(select(Link).where(*conditions)).all()
    for link in ended:
        digest = _former(current_services().secret_key, link.identity, link.phone)
        insert_if_missing(tx, FormerLink, digest=digest)
        tx.execute(delete(Link).filter_by(user_id=link.user_id, identity=link.identity))
    return [link.user_id for link in ended]


def _former(secret_key: str | bytes, identity: str, phone: str) -> str:
    return keyed_digest(secret_key, "wechat-former", f"{identity}:{phone}")


def export(user_id: int) -> dict[str, Any]:
    return {"wechat": describe(user_id)}


def _identity(openid: str) -> str:
    return digest_of(f"{WECHAT_APP_ID(current_services().settings)}:{openid}")
