"""A challenge is signed and not stored, so visits to the login page cost Redis nothing.

Only one that has been answered rightly is stored, as spent.
"""

import logging
import secrets

from itsdangerous import BadData, TimestampSigner

from hmdp.addons.short_lived import ShortLived
from hmdp.core.crypto import signer_for
from hmdp.core.errors import WrongCode
from hmdp.core.redis import Key
from hmdp.core.services import Services
from hmdp.core.user_text import printable

LIFETIME = 300  # less than that of PASSKEY_SPENT, or an answer would work twice
log = logging.getLogger(__name__)
PASSKEY_SPENT = Key("login:passkey-spent:<digest>", "string", lambda s: 600, "spent_challenge")


def make(services: Services, purpose: str) -> bytes:
    return _signer(services, purpose).sign(secrets.token_urlsafe(16))


def spend(services: Services, purpose: str, challenge: bytes) -> None:
    try:
        nonce = _signer(services, purpose).unsign(challenge, LIFETIME).decode()
    except BadData:
        raise refused(
            "stale_passkey", "its challenge has expired, or was not made for this"
        ) from None
    if not ShortLived(services, PASSKEY_SPENT).mark(nonce):
        raise refused("stale_passkey", "its challenge was used before")


def _signer(services: Services, purpose: str) -> TimestampSigner:
    return signer_for(services.secret_key, f"passkey:{purpose}")


def refused(message: str, cause: str) -> WrongCode:
    """Log the cause of a refusal, since the user is told little about it."""
    log.warning("A passkey was refused: %s", printable(cause[:300]))
    return WrongCode(message, field="passkey")
