"""Turn the authenticator app on, in two steps, and off."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import pyotp

from hmdp.accounts.queries import Account
from hmdp.addons.encryption import decrypt, encrypt
from hmdp.addons.factors import admins
from hmdp.addons.factors.changes import add_factor, remove_factor
from hmdp.addons.factors.recovery_codes import RecoveryCodes
from hmdp.addons.short_lived import ShortLived
from hmdp.addons.totp.factor import TOTP, Authenticator, Totp, step_of
from hmdp.core.db import Transaction, upsert
from hmdp.core.errors import InvalidRequest
from hmdp.core.phone import mask
from hmdp.core.redis import Key
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor
from hmdp.login.rules.proofs import Proofs, RecentLogin, proving
from hmdp.me.credential_change import own_account
from hmdp.sessions.types import SessionUser

TOTP_SETUP = Key("login:totp-setup:<digest>", "string", lambda s: 900, "totp_setup")


class Setup(NamedTuple):
    secret: str
    uri: str  # what the QR code holds


def can_begin(services: Services, account: Account, user: SessionUser) -> bool:
    """Return whether there is no app yet, or an enrolment link may replace it."""
    return TOTP not in account.factors or admins.holds_link(services, user)


def _proving(
    services: Services, account: Account, user: SessionUser, visitor: Visitor, proofs: Proofs
) -> AbstractContextManager[None]:
    if not can_begin(services, account, user):
        if (recovery := RecoveryCodes(services).login_of(user)) is None:
            raise InvalidRequest("totp_is_on")
        is_claimed = any(isinstance(proof, RecentLogin) for proof in proofs)
        if is_claimed and recovery.is_recent:
            return nullcontext()
        if recovery.codes_left:  # without one, this session may be the user's last way in
            raise InvalidRequest("replace_too_late" if is_claimed else "totp_is_on")
    return proving(services, account, proofs, visitor)


def begin(services: Services, user: SessionUser, visitor: Visitor, *, proofs: Proofs) -> Setup:
    """Make a secret for the app. Nothing changes until this same session confirms it."""
    account, secret = own_account(services, user), pyotp.random_base32()
    with _proving(services, account, user, visitor, proofs):
        encrypted = encrypt(services, "totp", secret)
        ShortLived(services, TOTP_SETUP).put(_name(account, user), encrypted)
    return _setup(services, account, secret)


def pending(services: Services, account: Account, user: SessionUser) -> Setup | None:
    encrypted = ShortLived(services, TOTP_SETUP).get(_name(account, user))
    secret = encrypted and decrypt(services, "totp", encrypted)
    return _setup(services, account, secret) if secret else None


def confirm(
    services: Services, user: SessionUser, visitor: Visitor, *, totp: str
) -> list[str] | None:
    account = own_account(services, user)
    if not (can_begin(services, account, user) or RecoveryCodes(services).login_of(user)):
        raise InvalidRequest("totp_is_on")
    if (setup := pending(services, account, user)) is None:
        raise InvalidRequest("no_totp_setup")
    row = {
        "last_step": step_of(setup.secret, totp),
        "encrypted_secret": encrypt(services, "totp", setup.secret),
    }

    def save(tx: Transaction, shared: dict[str, Any]) -> None:
        upsert(tx, Totp, [row | shared])

    return add_factor(services, account, user, visitor, name=TOTP, save=save)


def turn_off(services: Services, user: SessionUser, visitor: Visitor, *, second: Proofs) -> None:
    account = own_account(services, user, only_removes=True)
    if TOTP not in account.factors:
        raise InvalidRequest("totp_is_off")

    def erase(tx: Transaction) -> bool:
        Authenticator(services).erase(tx, account.id)
        return False

    remove_factor(services, account, user, visitor, name=TOTP, proofs=second, erase=erase)


def _name(account: Account, user: SessionUser) -> str:
    """Name a set-up by session and credential version, so that any change cancels it."""
    return f"{account.credential_version}:{user.session_key}"


def _setup(services: Services, account: Account, secret: str) -> Setup:
    site = services.settings.site_name.replace(":", " ")  # ":" separates the site from the account
    uri = pyotp.TOTP(secret, name=mask(account.phone), issuer=site).provisioning_uri()
    return Setup(secret, uri)
