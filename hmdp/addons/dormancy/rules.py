"""When an account is dormant, and what opens it then."""

import time
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property

from sqlalchemy import select, update

from hmdp.abuse.fixed_codes import FixedCodes
from hmdp.abuse.known_devices import claims_of
from hmdp.accounts import queries as accounts
from hmdp.accounts.activity import ActivityLog
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.models import User
from hmdp.accounts.queries import Account
from hmdp.addons.dormancy import DORMANT_AFTER
from hmdp.addons.factors import tickets
from hmdp.core.db.models import Installation, read_installation
from hmdp.core.errors import AnotherStep
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.login.rules.proofs import record_code, using_code
from hmdp.login.rules.session import Login
from hmdp.sessions.store import Sessions


class Clock:
    def __init__(self, services: Services) -> None:
        self._db, self._activity = services.db, services[ActivityLog]
        self._is_strict = services.settings.strict_security and DORMANT_AFTER(services.settings) > 0

    def unused_since(self, user_id: int) -> int:
        """Return the last activity, or else when the account or these records began."""
        return self._activity.recorded(user_id) or max(
            self._created_at(user_id), int(read_installation(self._db).activity_since)
        )

    def unconfirmed_since(self, user_id: int) -> int:
        """Return when the account last showed that it holds its number, for STRICT_SECURITY."""
        row = self._activity.row(user_id)
        shown_at = max(row.code_at or 0, row.vouched_at or 0) if row else 0
        return max(shown_at or self._created_at(user_id), self.strict_since or 0)

    @cached_property
    def strict_since(self) -> int | None:
        """When STRICT_SECURITY began to apply to dormancy. The first read saves any change."""
        since: int | None = read_installation(self._db).strict_dormancy_since
        if self._is_strict != bool(since):
            since = int(time.time()) if self._is_strict else None
            self._db.write(update(Installation).values(strict_dormancy_since=since))
        return since

    def _created_at(self, user_id: int) -> int:
        created = self._db.scalar(select(User.create_time).where(User.id == user_id))
        # The column has no time zone, which puts this out by some hours at most.
        return int(created.replace(tzinfo=UTC).timestamp()) if isinstance(created, datetime) else 0


def start_clock(services: Services) -> None:
    _ = services[Clock].strict_since  # so that it counts from the server's start


class Dormant(AnotherStep):
    code = "dormant"


def is_dormant(services: Services, account: Account) -> bool:
    """Return whether the account's number may have gone to somebody else."""
    if services[FixedCodes].lists(account.phone):
        return False
    deadline = confirm_by(services, account.id)
    return (deadline is not None and deadline <= time.time()) or is_unused(services, account.id)


def is_unused(services: Services, user_id: int) -> bool:
    if not DORMANT_AFTER(services.settings):
        return False
    cutoff = time.time() - DORMANT_AFTER(services.settings)
    if services[Clock].unused_since(user_id) > cutoff:
        return False
    # Activity reaches the database late, so ask the sessions too.
    return services[Sessions].last_seen([user_id])[user_id] <= cutoff


def confirm_by(services: Services, user_id: int) -> int | None:
    """Return the deadline for the account's next SMS code, or None without STRICT_SECURITY."""
    if not services[Clock].strict_since:
        return None
    return services[Clock].unconfirmed_since(user_id) + DORMANT_AFTER(services.settings)


def stop_if_dormant(services: Services, account: Account, login: Login) -> None:
    if login.proved - {"code"} or has_logged_in_to(services, account, login.visitor):
        return
    if is_dormant(services, account):
        # This may be the number's new holder. Keep their address out of the owner's activity, and
        # always offer "password", so that they cannot learn whether one is set.
        anonymous = replace(login, visitor=Visitor())
        raise tickets.issue(services, Dormant, account, anonymous, ["password"])


def confirm_phone(services: Services, user_id: int, visitor: Visitor, *, code: str) -> None:
    phone = accounts.existing(services.db, user_id).phone
    with using_code(services, phone, code, visitor), services.db.transaction() as tx:
        record_code(tx, services, user_id, phone)
        services[AuditTrail].add(tx, "confirm_phone", user_id, visitor)


def wake(services: Services, user_id: int, admin: Visitor) -> None:
    """Count an account as active, for an owner who has the number but no other proof."""
    accounts.existing(services.db, user_id)
    with services.db.transaction() as tx:
        services[ActivityLog].vouch(tx, user_id)
        services[AuditTrail].add(tx, "wake", user_id, admin)


def has_logged_in_to(services: Services, account: Account, visitor: Visitor) -> bool:
    """Return whether this device logged in since the last revoke-all, however long ago."""
    claims = claims_of(services, account.phone, visitor, max_age=None)
    return any(user_id == account.id and seen >= account.revoked_all_at for user_id, seen in claims)
