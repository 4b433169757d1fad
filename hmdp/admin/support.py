"""For "I never got my code": what became of a phone's messages, and what refuses it now."""

from typing import NamedTuple

from hmdp.abuse.blocks import BlockList
from hmdp.abuse.limits import Limit, Limits
from hmdp.accounts import queries as accounts
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.queries import Account
from hmdp.core.phone import mask
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.sms.store import Deliveries
from hmdp.sms.types import Delivery


class Obstacle(NamedTuple):
    name: str
    retry_after: int | None = None  # None for a block, which does not expire


class Findings(NamedTuple):
    messages: list[Delivery]
    limits: list[Obstacle]


def look_up(services: Services, phone: str) -> Findings:
    own = _own_limits(services, phone, accounts.by_phone(services.db, phone))
    waits = services[Limits].waits([*own, services[Limits].site_sends()])
    obstacles = [Obstacle(limit.name, seconds) for limit, seconds in waits if seconds]
    if services[BlockList].covers_phone(phone):
        obstacles.append(Obstacle("blocked"))
    return Findings(services[Deliveries].to_phone(phone), obstacles)


def unlock(services: Services, phone: str, admin: Visitor) -> None:
    """Lift the phone's own limits. Audit that first, since it gives a guesser more tries."""
    account = accounts.by_phone(services.db, phone)
    services[AuditTrail].record("unlock_phone", account.id if account else None, admin, mask(phone))
    # Only an admin may lift the account's limit, or a script could guess a TOTP code.
    is_an_admin = not (admin.key_name or admin.is_support)
    services[Limits].lift(_own_limits(services, phone, account if is_an_admin else None))


def _own_limits(services: Services, phone: str, account: Account | None) -> list[Limit]:
    limits = services[Limits]
    return limits.of_phone(phone) + (limits.of_account(account.id) if account else [])
