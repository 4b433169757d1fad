"""What an admin does to users. Each commits, then sweeps; the replay finishes a failed sweep."""

import re
from contextlib import suppress

from hmdp.abuse.fixed_codes import FixedCodes
from hmdp.abuse.limits import Budget, Limits
from hmdp.abuse.roles import as_it_acts
from hmdp.accounts import queries as accounts
from hmdp.accounts import standing
from hmdp.accounts.audit import AuditTrail
from hmdp.admin import search
from hmdp.admin import service_key_queries as service_keys
from hmdp.core.errors import EndReason, Forbidden, InvalidPhone, NotFound
from hmdp.core.phone import clean_digits, is_placeholder, normalise
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.sessions.revocation.revoke import sweep

_MASKED_PHONE = re.compile(r"(?:\+86)?(?P<head>\+?[0-9]{1,7})[*•]{2,}(?P<tail>[0-9]{1,4})")


def find_users(services: Services, text: str, page: int) -> search.Found:
    """Digits use indexes. Other text, and anything in quotes, is looked for in the whole table."""
    text = text.strip()
    with suppress(InvalidPhone):
        phone = normalise(text, services.settings.regions)
        holder = accounts.by_phone(services.db, phone)
        if found := [*filter(None, [holder]), *accounts.that_had(services.db, phone)]:
            return found if page == 1 else [], len(found)
    if masked := _MASKED_PHONE.fullmatch(clean_digits(text)):
        return search.by_ends(services.db, masked["head"], masked["tail"], page)
    quoted = re.fullmatch('["“”](.+)["“”]', text)
    text = quoted[1] if quoted else text
    dialled = re.sub(r"^\+86(?=[0-9])|[+()-]", "", clean_digits(text))
    digits = dialled if re.fullmatch("[0-9]{1,18}", dialled) else ""
    if digits and not quoted:
        return search.by_digits(services.db, text, digits, page)
    with services.slow_work.place():
        return search.anywhere(services.db, text, digits, page)


def record_search(services: Services, text: str, visitor: Visitor) -> None:
    """Limit and audit a service key's search by digits, since a few of them unmask a number."""
    typed = clean_digits(text)
    digits_at = [digit.start() for digit in re.finditer("[0-9]", typed)]
    if visitor.key_name is None or not digits_at:
        return
    services[Limits].charge(Budget([services[Limits].searches_by(visitor.key_name)]))
    # Keys read the audit trail too, so it shows no more digits than a mask does.
    shown = "".join("#" if at in digits_at[3:-4] else each for at, each in enumerate(typed))
    with services.db.transaction() as tx:
        services[AuditTrail].add(tx, "search_digits", None, visitor, shown[:64])


def read_phone(services: Services, user_id: int, service: Visitor) -> str:
    """The reading is on record before the phone is handed out."""
    account = accounts.existing(services.db, user_id)
    if is_placeholder(account.phone):
        raise NotFound("has_no_phone")
    with services.db.transaction() as tx:
        services[AuditTrail].add(tx, "read_phone", user_id, service)
    return account.phone


def kick(services: Services, user_id: int, admin: Visitor) -> int:
    accounts.existing(services.db, user_id)
    with services.db.transaction() as tx:
        standing.note_sweep(tx, user_id, EndReason.KICKED)
        services[AuditTrail].add(tx, "kick", user_id, admin)
    return sweep(services, user_id, EndReason.KICKED)


def ban(
    services: Services, user_id: int, admin: Visitor, *, even_the_last_admin: bool = False
) -> int:
    account = accounts.existing(services.db, user_id)
    if account.is_admin and admin.key_name and services.settings.strict_security:
        raise Forbidden("key_cannot_ban")
    with services.db.transaction() as tx:
        if account.is_admin and not even_the_last_admin:
            admins = (as_it_acts(services, each) for each in accounts.lock_admins(tx))
            if [each.id for each in admins if each.is_admin] == [user_id]:
                raise Forbidden("last_admin")
        standing.ban(tx, user_id)
        services[AuditTrail].add(tx, "ban", user_id, admin)
    return sweep(services, user_id, EndReason.BANNED)


def unban(services: Services, user_id: int, admin: Visitor) -> None:
    account = accounts.existing(services.db, user_id)
    if admin.key_name:  # a banned admin may still have a key, and perhaps not only their own
        own_keys = [key.name for key in service_keys.made_by(services.db, user_id)]
        if account.is_admin or admin.key_name in own_keys:
            raise Forbidden("key_cannot_unban")
    with services.db.transaction() as tx:
        standing.unban(tx, user_id)
        services[AuditTrail].add(tx, "unban", user_id, admin)


def set_admin(services: Services, user_id: int, admin: Visitor, *, is_admin: bool) -> None:
    if is_admin and services[FixedCodes].lists(accounts.existing(services.db, user_id).phone):
        raise Forbidden("test_phone_admin")
    with services.db.transaction() as tx:
        standing.set_admin(tx, user_id, is_admin=is_admin)
        services[AuditTrail].add(tx, "promote" if is_admin else "demote", user_id, admin)
