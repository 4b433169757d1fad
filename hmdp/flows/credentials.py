"""Set the password, change the phone, delete the account. Each commits, then sweeps sessions.

When Redis fails between the two, the same request again finishes the sweep: its proof is spent or
outdated by then, so the database remembers which session is owed that.
"""

import logging
from typing import Any

from sqlalchemy import delete, update
from sqlalchemy.exc import IntegrityError

from hmdp.common import passwords
from hmdp.common.visitor import Visitor
from hmdp.db.failures import describe
from hmdp.db.models import Standing, User, UserInfo, db
from hmdp.errors import AccountInUse, InvalidRequest, PhoneTaken
from hmdp.flows import accounts, audit, proof
from hmdp.flows.accounts import Account
from hmdp.flows.devices import sweep_mark
from hmdp.flows.services import Services
from hmdp.phone import mask
from hmdp.store.sessions import SessionUser, public_id

log = logging.getLogger(__name__)


def set_password(
    services: Services,
    user: SessionUser,
    visitor: Visitor,
    password: str,
    code: str | None = None,
    old_password: str | None = None,
) -> None:
    passwords.check_strength(password)
    account = accounts.existing(user.id)
    is_repeat = False
    if _owes_sweep(account, user):
        with services.passwords.turn():
            is_repeat = services.passwords.matches(account.password, password)
    if not is_repeat:
        with proof.proving(services, account, code, old_password, visitor):
            with services.passwords.turn():
                hashed = services.passwords.hash(password)
            _begin_change(account, user, "password_changed")
            db.session.execute(update(User).where(User.id == user.id).values(password=hashed))
            audit.record(services, "set_password", user.id, visitor)
    _sweep_others(services, user, "password_changed")


def change_phone(
    services: Services,
    user: SessionUser,
    visitor: Visitor,
    new_phone: str,
    new_code: str,
    code: str | None = None,
    password: str | None = None,
) -> None:
    account = accounts.existing(user.id)
    if new_phone != account.phone:
        with (
            proof.proving(services, account, code, password, visitor),
            proof.using_code(services, new_phone, new_code, visitor, field="newCode"),
        ):
            _begin_change(account, user, "kicked")
            try:
                db.session.execute(update(User).where(User.id == user.id).values(phone=new_phone))
            except IntegrityError:
                db.session.rollback()
                if accounts.by_phone(new_phone) is None:
                    raise
                raise PhoneTaken(field="newPhone") from None
            detail = f"{mask(account.phone)} → {mask(new_phone)}"
            audit.record(services, "change_phone", user.id, visitor, detail)
        services.codes.discard(account.phone)
    elif not _owes_sweep(account, user):
        raise InvalidRequest("same_phone", field="newPhone")
    _sweep_others(services, user, "kicked")


def delete_account(
    services: Services,
    user: SessionUser,
    visitor: Visitor,
    code: str | None = None,
    password: str | None = None,
) -> None:
    if account := accounts.by_id(user.id):
        with proof.proving(services, account, code, password, visitor):
            _begin_change(account, user, "", deleted=True, is_admin=False)
            try:
                db.session.execute(delete(UserInfo).where(UserInfo.user_id == user.id))
                db.session.execute(delete(User).where(User.id == user.id))
                audit.record(services, "delete_account", user.id, visitor)
            except IntegrityError as error:  # another table's foreign key
                db.session.rollback()
                log.warning("User %d cannot be deleted: %s", user.id, describe(error))
                raise AccountInUse from None
        services.codes.discard(account.phone)
    services.profiles.forget(user.id)
    _sweep_others(services, user, "")
    services.sessions.end(user.id, user.ref)  # last, so that it can repeat a failed sweep


def _owes_sweep(account: Account, user: SessionUser) -> bool:
    return account.sweep_owed_by == public_id(user.ref)


def _begin_change(account: Account, user: SessionUser, reason: str, **values: Any) -> None:
    values |= sweep_mark(reason)
    values |= {"generation": account.generation + 1, "sweep_owed_by": public_id(user.ref)}
    unchanged = Standing.generation == account.generation
    if not accounts.mark(account.id, unchanged, Standing.banned.is_(False), **values):
        db.session.rollback()
        raise InvalidRequest("changed_meanwhile")


def _sweep_others(services: Services, user: SessionUser, reason: str) -> None:
    services.sessions.end_all(user.id, reason, keep=user.ref)
    accounts.mark(user.id, sweep_owed_by=None)
    db.session.commit()
