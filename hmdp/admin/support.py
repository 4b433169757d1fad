"""For "I never got my code": what became of a phone's messages, and what is in its way."""

from typing import NamedTuple

from hmdp.abuse.blocks import BlockList
from hmdp.abuse.last_refusal import LastRefusal, LastRefusals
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
    retry_after: int | None = None  # None for a block or a ban, which do not expire


class Findings(NamedTuple):
    messages: list[Delivery]
    limits: list[Obstacle]
    last_refusal: LastRefusal | None  # None if a code was sent or a login has worked since


def look_up(services: Services, phone: str) -> Findings:
    account = accounts.by_phone(services.db, phone)
    own = _own_limits(services, phone, account)
    waits = services[Limits].waits([*own, services[Limits].site_sends()])
    obstacles = [Obstacle(limit.name, seconds) for limit, seconds in waits if seconds]
    if services[BlockList].covers_phone(phone):
        obstacles.append(Obstacle("blocked"))
    if account and account.banned:
        obstacles.append(Obstacle("banned"))

    messages, refusal = services[Deliveries].to_phone(phone), services[LastRefusals].of(phone)
    went_well_at = [each.asked_at_ms for each in messages if each.kind == "code"]
    if refusal and account:
        logins = services[AuditTrail].recent(account.id, action="login").entries
        went_well_at += [each.at * 1000 for each in logins]
    is_current = refusal and refusal.at_ms >= max(went_well_at, default=0)
    return Findings(messages, obstacles, refusal if is_current else None)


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
