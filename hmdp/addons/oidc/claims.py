"""What a client is told of a user."""

import time
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

from authlib.oauth2.rfc6749 import InvalidRequestError, OAuth2Request
from authlib.oidc.core import OpenIDCode, OpenIDToken, UserInfo, UserInfoEndpoint

from hmdp.accounts.activity import ActivityLog
from hmdp.addons.oidc.adapters import Client, Code
from hmdp.addons.oidc.clients import issuer
from hmdp.addons.oidc.grants import TOKEN_LIFETIME, Subject
from hmdp.core.db.models import read_installation
from hmdp.core.phone import is_placeholder, to_e164
from hmdp.core.services import current_services
from hmdp.sessions.store import PROOFS, Sessions

CLAIMS = ["sub", "sid", "auth_time", "amr", "name", "nickname", "preferred_username", "picture"]
CLAIMS += ["groups", "email", "email_verified", "phone_number", "phone_number_verified"]
# The values of `amr` for a session's proofs. Any other was checked by WeChat or the application.
_METHODS = {
    "code": "sms",
    "password": "pwd",
    "totp": "otp",
    "recoveryCode": "otp",
    "passkey": "pop",
}
BAD_HINT = "Invalid 'id_token_hint' parameter."
_LONGEST_NONCE = 512
Request = OAuth2Request[Client, Subject]


class IdToken(OpenIDToken[Client, Subject, Code]):
    def get_compatible_claims(self, request: Request) -> dict[str, Any]:
        session, now = request.user.session, int(time.time())
        return {
            "iss": issuer(current_services()),
            "aud": request.client.get_client_id(),
            "iat": now,
            "exp": now + TOKEN_LIFETIME,
            "sid": session.id,
            **({"auth_time": session.authenticated_at} if session.authenticated_at else {}),
        }

    def generate_user_info(self, user: Subject, scope: str, claims: Any) -> UserInfo:
        """Return the profile without the phone, since a logout puts this token in a URL."""
        return _profile(user, scope)


class FirstIdToken(IdToken, OpenIDCode[Client, Subject, Code]):
    def validate_openid_authorization_request(self, grant: Any, redirect_uri: str) -> None:
        if len(grant.request.payload.data.get("nonce", "")) > _LONGEST_NONCE:  # Redis keeps it
            raise InvalidRequestError(f"'nonce' is longer than {_LONGEST_NONCE} characters.")
        try:
            super().validate_openid_authorization_request(grant, redirect_uri)
        except TypeError:  # joserfc, on a header of the wrong shape
            raise InvalidRequestError(BAD_HINT) from None

    def exists_nonce(self, nonce: str, request: Request) -> bool:
        return False  # the client checks the nonce, and a reloaded page repeats it


class UserInfoAnswer(UserInfoEndpoint[Client, Subject]):
    def generate_user_info(self, user: Subject, scope: str, claims: Any) -> UserInfo:
        info, phone = _profile(user, scope), user.account.phone
        if "phone" in scope.split() and not is_placeholder(phone):
            is_verified = _is_verified(user.account.id, phone)
            info.update(phone_number=to_e164(phone), phone_number_verified=is_verified)
        return info


def _profile(user: Subject, scope: str) -> UserInfo:
    services, scopes = current_services(), scope.split()
    account, info = user.account, UserInfo(sub=str(user.account.id))
    username = f"user{account.id}"  # tools take it for unique, so users must not choose it
    if methods := _methods_of(user):
        info["amr"] = methods
    if "profile" in scopes:
        info.update(name=account.nick_name, nickname=account.nick_name, preferred_username=username)
        if account.icon:
            with suppress(ValueError):  # its user has typed it
                info["picture"] = urljoin(f"{services.settings.public_url}/", account.icon)
    if "email" in scopes:
        info.update(email=f"{username}@hmdp.invalid", email_verified=False)
    if "groups" in scopes:
        info["groups"] = sorted(user.roles(services))
    return info


def _methods_of(user: Subject) -> list[str]:
    """Return how the session was opened. That is unknown for an older node's, or a Java one."""
    [stored] = current_services()[Sessions].fields(user.session.key, PROOFS)
    proofs = (stored or "").split()
    has_two_factors = len(proofs) > 1 or "passkey" in proofs  # a passkey needs its PIN too
    return sorted({_METHODS.get(each, "fed") for each in proofs}) + ["mfa"] * has_two_factors


def _is_verified(user_id: int, phone: str) -> bool:
    """Return whether the account has passed a code to that number, or predates those records."""
    services = current_services()
    row = services[ActivityLog].row(user_id)
    if row and row.code_phone is not None:
        return bool(row.code_phone == phone)
    return user_id <= (read_installation(services.db).verified_up_to or 0)
