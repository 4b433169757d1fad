"""What a client was granted. Each use checks the hmdp session, so a grant ends with it."""

import hashlib
import secrets
import time
from dataclasses import dataclass
from typing import Any, Literal

from itsdangerous import BadData, URLSafeSerializer
from sqlalchemy import delete, insert, select, update

from hmdp.accounts import queries as accounts
from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.queries import Account
from hmdp.accounts.roles import PRIVILEGED
from hmdp.addons.encryption import key_for
from hmdp.addons.oidc.models import ClientRow, Grant, Watch
from hmdp.core.db import Record, Transaction, upsert
from hmdp.core.errors import NotLoggedIn
from hmdp.core.redis import Key
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.sessions.revocation.confirm import refuse_if_revoked
from hmdp.sessions.store import Sessions
from hmdp.sessions.types import Session, SessionUser
from hmdp.web.schemas import iso_time

TOKEN_LIFETIME = 300  # of access and ID tokens
SOONEST_LOOK = 30  # seconds from one look at a watched session to the next
_FIRST_LOOK = 2  # it is early, in case the session ended just before its watch was saved
TokenKind = Literal["access", "refresh"]
OIDC_CODE = Key("login:oidc-code:<digest>", "string", lambda s: 60, "oidc_code")


@dataclass(frozen=True, repr=False)
class Subject:
    """A user, as logged in by one live session."""

    account: Account
    session: Session
    user: SessionUser

    def roles(self, services: Services) -> frozenset[str]:
        """Return the account's roles, with `admin` and `support` only if the session has them."""
        roles = self.account.roles
        return (roles - PRIVILEGED) | (roles & self.user.read_roles(services, or_fail=True))

    def may_use(self, services: Services, client: Record) -> bool:
        required = (client.required_roles or "").split()
        return not required or not self.roles(services).isdisjoint(required)


def subject_of(services: Services, user_id: int, session_id: str, *, renew: bool) -> Subject | None:
    session = next((s for s in services[Sessions].of_user(user_id) if s.id == session_id), None)
    user = services[Sessions].touch_by_key(session.key, renew=renew) if session else None
    if session is None or user is None:
        return None
    try:
        refuse_if_revoked(services, user, is_activity=renew)
    except NotLoggedIn:
        return None
    account = accounts.by_id(services.db, user_id)
    return Subject(account, session, user) if account and not account.banned else None


def add(services: Services, grant_id: str, subject: Subject, client: Record, scope: str) -> None:
    """Save the grant and watch its session. Raise Conflict if the code was redeemed before."""
    session, now = subject.session, int(time.time())
    whose = {"session_id": session.id, "client_id": client.id, "user_id": session.user_id}
    fresh = {"has_ended": False, "attempts": 0, "due_at": now + _FIRST_LOOK}
    action = "oidc_login_with_phone" if "phone" in scope.split() else "oidc_login"
    with services.db.transaction() as tx:
        tx.execute(insert(Grant), whose | {"id": grant_id, "scope": scope, "created_at": now})
        upsert(tx, Watch, [whose | fresh | {"revoke_all_seen": session.revoke_all_seen}])
        services[AuditTrail].add(tx, action, session.user_id, Visitor(), client.name)


def find(services: Services, grant_id: str) -> Record | None:
    return services.db.first(select(Grant).where(Grant.id == grant_id))


def revoke(services: Services, grant_id: str, client_id: str) -> None:
    services.db.write(
        update(Grant).filter_by(id=grant_id, client_id=client_id).values(revoked=True)
    )


def token_for(services: Services, kind: TokenKind, grant_id: str, scope: str) -> str:
    """Return a signed token. It has a dot, so it is never mistaken for a session's token."""
    lifetime = TOKEN_LIFETIME if kind == "access" else services.settings.session_lifetime
    contents = [grant_id, scope, int(time.time()) + lifetime, secrets.token_hex(4)]
    return _serializer(services, kind).dumps(contents)


def read_token(services: Services, kind: TokenKind, token: str) -> tuple[Record, str] | None:
    """Return a token's grant and scope. The caller must check that the session is alive."""
    try:
        grant_id, scope, expires_at, _ = _serializer(services, kind).loads(token)
    except BadData:
        return None
    grant = find(services, grant_id) if time.time() < expires_at else None
    return (grant, scope) if grant and not grant.revoked else None


def _serializer(services: Services, kind: TokenKind) -> URLSafeSerializer:
    key = key_for(services.secret_key, f"oidc-{kind}")
    return URLSafeSerializer(key, signer_kwargs={"digest_method": hashlib.sha256})


def erase(tx: Transaction, user_id: int) -> None:
    """Delete a user's grants, and the watches of clients that need no back-channel logout."""
    listening = select(ClientRow.id).where(ClientRow.backchannel_uri != "")
    tx.execute(delete(Grant).where(Grant.user_id == user_id))
    tx.execute(delete(Watch).where(Watch.user_id == user_id, Watch.client_id.not_in(listening)))


def export(services: Services, user_id: int) -> dict[str, Any]:
    query = select(Grant, ClientRow.name).join(ClientRow, ClientRow.id == Grant.client_id)
    rows = services.db.read(query.where(Grant.user_id == user_id))
    logins = [
        {"name": r.name, "scope": r.scope, "session": r.session_id, "at": iso_time(r.created_at)}
        for r in rows
    ]
    return {"applications": logins}
