"""A ticket holds a login between its two steps. It is good for nothing but the second step."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from hmdp.accounts import queries as accounts
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.queries import Account
from hmdp.addons.short_lived import ShortLived
from hmdp.core.errors import AnotherStep, WrongCode
from hmdp.core.redis import Key
from hmdp.core.services import Services
from hmdp.login.rules.proofs import put_back_on_failure
from hmdp.login.rules.session import Login

LOGIN_OPTIONS = "method", "client", "remember", "cookie", "agree", "carry"  # copied from `Login`
TICKET = Key("login:ticket:<digest>", "string", lambda s: 300, "ticket")


@dataclass(frozen=True, kw_only=True)
class Ticket:
    purpose: str  # the `errorCode` that it came with
    methods: list[str]  # the fields that can finish the login
    issued_at: float
    user_id: int
    generation: int  # the account's `credential_version`, under the name that is stored
    swept_at: int  # and its `revoked_all_at`
    # What the first step had proved, and asked for.
    proved: list[str]
    method: str
    client: str
    remember: bool
    cookie: bool
    agree: bool
    carry: Any = None

    def as_stored(self) -> dict[str, Any]:
        """Return the fields, without an empty `carry`, which an older node could not read."""
        stored = asdict(self)
        if self.carry is None:
            del stored["carry"]
        return stored


@dataclass(frozen=True, repr=False)
class LiveTicket:
    """A live ticket, with the secret that names it and its account as it is now."""

    secret: str
    ticket: Ticket
    account: Account


def issue(
    services: Services, kind: type[AnotherStep], account: Account, login: Login, methods: list[str]
) -> AnotherStep:
    """Store a ticket, audit the half-finished login, and return the refusal that carries it."""
    ticket = Ticket(
        purpose=kind.code,
        methods=methods,
        issued_at=time.time(),
        user_id=account.id,
        generation=account.credential_version,
        swept_at=account.revoked_all_at,
        proved=sorted(login.proved),
        **{name: getattr(login, name) for name in LOGIN_OPTIONS},
    )
    secret = secrets.token_urlsafe(32)
    visitor, trail = login.visitor, services[AuditTrail]
    trail.record("half_login", account.id, visitor, visitor.device, method=login.method)
    ShortLived(services, TICKET).put(_name(services, secret), ticket.as_stored())
    return kind(secret, methods)


def look_up(services: Services, secret: str) -> LiveTicket:
    """Return a live ticket. A ban, a kick or a change of credentials since its issue ends it."""
    if stored := ShortLived(services, TICKET).get(_name(services, secret)):
        ticket = Ticket(**stored)
        account = accounts.by_id(services.db, ticket.user_id)
        as_issued = ticket.generation, ticket.swept_at
        if account and (account.credential_version, account.revoked_all_at) == as_issued:
            return LiveTicket(secret, ticket, account)
    raise _dead_ticket()


@contextmanager
def spending(services: Services, held: LiveTicket) -> Iterator[None]:
    """Use the ticket up. If the block fails, put it back for the time that it has left."""
    store, name, ticket = ShortLived(services, TICKET), _name(services, held.secret), held.ticket
    if not store.take(name):
        raise _dead_ticket()
    with put_back_on_failure(lambda: store.put(name, ticket.as_stored(), since=ticket.issued_at)):
        yield


def _dead_ticket() -> WrongCode:
    return WrongCode("dead_ticket", attempts_left=0, field="ticket")


def _name(services: Services, secret: str) -> str:
    """Prefix the installation id, because two sites with different users may share a Redis."""
    return f"{services.installation_id}:{secret}"
