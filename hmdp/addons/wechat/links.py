"""Find, store and end the links that say which WeChat user opens which account."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import (
    ColumnElement,
    delete,
    func,
    insert,
    select,
    update,
)

from hmdp.accounts import queries as accounts
from hmdp.accounts.account_state import change
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.models import AccountState
from hmdp.addons.encryption import all_secret_keys, keyed_digest
from hmdp.addons.wechat import permits
from hmdp.addons.wechat.identities import APPS, MINI_PROGRAM, UNION_COLUMN, Identity
from hmdp.addons.wechat.models import (
    FormerLink,
    Link,
    columns_for,
    digests_of,
    is_of,
    is_somebody_elses,
    matching,
    no_mini_program,
)
from hmdp.core.db import Record, Transaction, insert_if_missing
from hmdp.core.errors import Conflict, NotFound
from hmdp.core.services import current_services
from hmdp.core.visitor import Visitor
from hmdp.me.credential_change import record_own_change
from hmdp.web.schemas import iso_time


def owner_of(who: Identity) -> int | None:
    link = _best_of(who, current_services().db.read(select(Link).where(matching(who))))
    return link.user_id if link else None


def recognise(who: Identity) -> int | None:
    """Like `owner_of`, but also add the ids that the link lacks, such as a new unionid."""
    db = current_services().db
    matches = db.read(select(Link).where(matching(who)))
    if (link := _best_of(who, matches)) is None:
        return None
    held, column = digests_of(link), APPS[who.app].column
    if who.unionid and held.get(UNION_COLUMN) not in (None, who.digests[UNION_COLUMN]):
        if held.keys() - {column, UNION_COLUMN}:  # so the link's other apps are somebody else's
            _remove_from(link, column)
            return owner_of(who)
    elif held.get(column) not in (None, who.digests[column]):
        _remove_from(link, column)
    is_whole = who.digests.items() <= held.items()
    if not is_whole and len(matches) == 1:  # a person who has two accounts keeps both
        own = update(Link).filter_by(user_id=link.user_id).where(matching(who))
        with suppress(Conflict):
            db.write(own.values(columns_for(who)))
    return int(link.user_id)


def _remove_from(link: Record, column: str) -> None:
    """Remove an app's identity that joined the link, and has turned out to be another person."""
    services, identity = current_services(), getattr(link, column)
    blank = no_mini_program() if column == APPS[MINI_PROGRAM].column else {column: None}
    with services.db.transaction() as tx:
        if tx.execute(update(Link).filter_by(**{column: identity}).values(blank)).rowcount:
            _record_former(tx, identity, link.phone)
            services[AuditTrail].add(tx, "remove_wechat", link.user_id, Visitor())


def _best_of(who: Identity, matches: Sequence[Record]) -> Record | None:
    """Return the link of this very openid, or else that of its unionid."""
    column = APPS[who.app].column
    in_order = sorted(matches, key=lambda link: getattr(link, column) != who.digests[column])
    return next(filter(_is_in_force, in_order), None)


def _is_in_force(link: Record) -> bool:
    """Return False if the link's account has since changed its phone."""
    account = accounts.by_id(current_services().db, link.user_id)
    return account is not None and account.phone == link.phone


def _link_of(user_id: int) -> Record | None:
    link = current_services().db.first(select(Link).filter_by(user_id=user_id))
    return link if link and _is_in_force(link) else None


def describe(user_id: int) -> dict[str, Any] | None:
    if (link := _link_of(user_id)) is None:
        return None
    apps = [name for name, app in APPS.items() if app.column in digests_of(link)]
    told = {"tiedAt": iso_time(link.created_at), "apps": apps}
    return told | ({"openid": link.openid} if link.openid else {})


def count() -> int:
    [(links,)] = current_services().db.read(select(func.count(Link.user_id)), scan=True)
    return int(links)


def pending(user_id: int, who: Identity, phone: str) -> dict[str, Any]:
    """Return what `add` will need once the session has opened. A ticket may store it."""
    version = accounts.existing(current_services().db, user_id).credential_version
    return {"openid": who.openid, "phone": phone, "generation": version}


def is_taken(user_id: int, who: Identity) -> bool:
    """Return whether the account has a link that is not known to be this person's."""
    link = _link_of(user_id)
    return link is not None and not is_of(link, who)


def would_replace(user_id: int, who: Identity) -> bool:
    link = _link_of(user_id)
    return link is not None and is_somebody_elses(link, who)


def was_unlinked(who: Identity, phone: str) -> bool:
    """Return whether the person was once linked to an account with that number, but is not."""
    services = current_services()
    keys = all_secret_keys(services)
    digests = [_former(key, digest, phone) for key in keys for digest in who.digests.values()]
    former = select(FormerLink).where(FormerLink.digest.in_(digests))
    void = select(Link).where(matching(who), Link.phone == phone)  # if a signal was lost
    is_on_record = services.db.scalar(select(former.exists() | void.exists()))
    return bool(is_on_record) and owner_of(who) is None


def add(user_id: int, visitor: Visitor, link: dict[str, Any], unionid: str | None) -> bool:
    """Store the link of a login by `phoneCode`, and return whether it is new."""
    who = Identity(MINI_PROGRAM, link["openid"], unionid)
    phone, version = link["phone"], link["generation"]
    is_permitted = permits.take(user_id, version)
    with current_services().db.transaction() as tx:
        # A reset or a deletion just after the login must not be followed by a new link.
        unchanged = AccountState.credential_version == version
        if not change(tx, user_id, unchanged, credential_version=version):  # this locks the row
            return False
        is_overtaken = tx.execute(select(Link).filter_by(user_id=user_id, phone=phone)).first()
        return (is_permitted or not is_overtaken) and store(tx, user_id, phone, who, visitor)


def store(tx: Transaction, user_id: int, phone: str, who: Identity, visitor: Visitor) -> bool:
    """Link the person, ending their other links and anybody else's to this account.

    A link that may be the same person's in another app is kept. Return False if nothing is new.
    """
    audit, account = current_services()[AuditTrail], {"user_id": user_id, "phone": phone}
    own = tx.execute(select(Link).filter_by(**account)).first()
    kept = own if own and not is_somebody_elses(own, who) else None
    is_own = Link.user_id == user_id
    for owner_id in _end(tx, matching(who) & ~is_own if kept else matching(who) | is_own):
        # Without the address, which another account's owner would see in their activity.
        audit.add(tx, "remove_wechat", owner_id, Visitor(f"user:{user_id}"))
    if kept:
        tx.execute(update(Link).where(is_own).values(columns_for(who)))
    else:
        blank = no_mini_program() | {"created_at": int(time.time())}
        tx.execute(insert(Link), account | blank | columns_for(who))
    if is_new := not (kept and is_of(kept, who)):
        audit.add(tx, "add_wechat", user_id, visitor)
    return is_new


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
        for identity in digests_of(link).values():
            _record_former(tx, identity, link.phone)
        tx.execute(delete(Link).filter_by(user_id=link.user_id, identity=link.identity))
    return [link.user_id for link in ended]


def _record_former(tx: Transaction, identity: str, phone: str) -> None:
    insert_if_missing(
        tx, FormerLink, digest=_former(current_services().secret_key, identity, phone)
    )


def _former(secret_key: str | bytes, identity: str, phone: str) -> str:
    return keyed_digest(secret_key, "wechat-former", f"{identity}:{phone}")


def export(user_id: int) -> dict[str, Any]:
    return {"wechat": describe(user_id)}
