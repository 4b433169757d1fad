"""A device that has logged in to an account is known for its phone. See docs/abuse.md.

It proves that with a signed credential. A known device has extra limits of its own, which strangers
cannot use up, and can open a dormant account with a code.
"""

from collections.abc import Sequence
from contextlib import suppress

from itsdangerous import BadData, TimestampSigner

from hmdp.accounts import queries as accounts
from hmdp.accounts.queries import Account
from hmdp.core.crypto import signer_for
from hmdp.core.errors import Failure
from hmdp.core.redis import Call, Key, Script, Store, command
from hmdp.core.services import Services
from hmdp.core.settings import DAY, Settings
from hmdp.core.visitor import Visitor
from hmdp.sessions.revocation.confirm import end_if_missed
from hmdp.sessions.types import SessionUser

_RECORD = Script.load(__file__, "record_cutoff")
KNOWN_DEVICES = Key("login:known:<id>", "string", lambda s: 180 * DAY, "known_devices")


class KnownDevices:
    """Keeps each user's `revoked_all_at`. A device is known only if it logged in after that.

    Without the key no device is known, so it is safe for Redis to lose it.
    """

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self.lifetime = self.cookie_lifetime = KNOWN_DEVICES.ttl(settings)

    def cutoff_call(self, user_id: int, revoked_all_at: int) -> Call:
        return _RECORD.call([KNOWN_DEVICES(user_id)], revoked_all_at, self.lifetime)

    def record_each(self, cutoffs: Sequence[tuple[int, int]]) -> None:
        self._store.batch([self.cutoff_call(*each) for each in cutoffs])

    def any_is_valid(self, claims: Sequence[tuple[int, int]]) -> bool:
        calls = [command("GET", KNOWN_DEVICES(user_id)) for user_id, _ in claims]
        pairs = zip(claims, self._store.batch(calls, repeatable=True), strict=True)
        return any(last is not None and seen >= int(last) for (_, seen), last in pairs)


def credential_for(services: Services, account: Account) -> str:
    return _signer(services, account.phone).sign(f"{account.id}.{account.revoked_all_at}").decode()


def renewed_credential(services: Services, user: SessionUser) -> str | None:
    """Return a new credential for the device that has just ended the others, if possible."""
    with suppress(Failure):
        account, seen = accounts.by_id(services.db, user.id), user.revoke_all_seen
        # Check after reading the account, so that a session revoked meanwhile gets no credential.
        if account and end_if_missed(services, user.id, user.session_key, seen) is None:
            return credential_for(services, account)
    return None


def is_known(services: Services, phone: str, visitor: Visitor) -> bool:
    """Return whether the visitor has a credential for that phone, or is logged in with it."""
    claims = claims_of(services, phone, visitor, max_age=services[KnownDevices].lifetime)
    if claims and services[KnownDevices].any_is_valid(claims):
        return True
    if visitor.user_id is not None:
        with suppress(Failure):  # a send must work while the database is down
            account = accounts.by_id(services.db, visitor.user_id)
            return account is not None and account.phone == phone
    return False


def claims_of(
    services: Services, phone: str, visitor: Visitor, *, max_age: int | None
) -> list[tuple[int, int]]:
    """Return the user's id and `revoked_all_at` from each credential signed for that phone."""
    claims = []
    for credential in visitor.credentials:
        with suppress(BadData):
            user_id, seen = _signer(services, phone).unsign(credential, max_age).split(b".")
            claims.append((int(user_id), int(seen)))
    return claims


def _signer(services: Services, phone: str) -> TimestampSigner:
    return signer_for(services.secret_key, f"device:{phone}")
