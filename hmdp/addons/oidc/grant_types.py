"""The two grants that a client can use: a code with PKCE, and a refresh token."""

import logging
from dataclasses import asdict
from typing import Any

from authlib.oauth2.rfc6749 import AuthorizationCodeGrant, InvalidGrantError, RefreshTokenGrant
from authlib.oauth2.rfc6749.requests import BasicOAuth2Payload
from authlib.oauth2.rfc7636 import CodeChallenge

from hmdp.addons.oidc import clients, grants
from hmdp.addons.oidc.adapters import AUTH_METHODS, Client, Code, Token
from hmdp.addons.oidc.claims import Request
from hmdp.addons.oidc.grants import OIDC_CODE, Subject, TokenKind
from hmdp.addons.short_lived import ShortLived
from hmdp.core.crypto import digest_of
from hmdp.core.errors import Conflict
from hmdp.core.services import current_services

for _grant in (AuthorizationCodeGrant, RefreshTokenGrant):  # at DEBUG, they would log each token
    logging.getLogger(_grant.__module__).addFilter(lambda line: "Issue token" not in line.msg)


class Pkce(CodeChallenge):
    def __init__(self) -> None:
        super().__init__()
        self.SUPPORTED_CODE_CHALLENGE_METHOD = ["S256"]

    def is_code_challenge_required(self, request: Request) -> bool:
        return not request.client.row.pkce_optional


class CodeGrant(AuthorizationCodeGrant[Client, Subject, Code]):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS

    def save_authorization_code(self, code: str, request: Request) -> None:
        asked, session = request.payload.data, request.user.session
        stored = Code(
            grant_id=digest_of(code),
            client_id=request.client.get_client_id(),
            redirect_uri=asked["redirect_uri"],
            scope=str(request.scope),
            nonce=asked.get("nonce"),
            code_challenge=asked.get("code_challenge"),
            user_id=session.user_id,
            session_id=session.id,
            auth_time=session.authenticated_at,
        )
        ShortLived(current_services(), OIDC_CODE).put(code, asdict(stored))

    def query_authorization_code(self, code: str, client: Client) -> Code | None:
        stored = ShortLived(current_services(), OIDC_CODE).get(code)
        if not stored or stored["client_id"] != client.get_client_id():
            return None
        stored["scope"] = clients.allowed_scope(client.row, stored["scope"])  # after an edit
        return None if grants.find(current_services(), stored["grant_id"]) else Code(**stored)

    def authenticate_user(self, code: Code) -> Subject | None:
        services = current_services()
        subject = grants.subject_of(services, code.user_id, code.session_id, renew=False)
        return subject if subject and subject.may_use(services, self.request.client.row) else None

    def delete_authorization_code(self, code: Code) -> None:
        subject, client = self.request.user, self.request.client.row
        try:
            grants.add(current_services(), code.grant_id, subject, client, code.scope)
        except Conflict:
            raise InvalidGrantError("The code was used before.") from None

    def revoke_authorization_code_tokens(self, code: str, client: Client) -> None:
        """Revoke the tokens of a code that was used twice, since it may have been stolen."""
        grants.revoke(current_services(), digest_of(code), client.get_client_id())


class RefreshGrant(RefreshTokenGrant[Client, Subject, Token]):
    """Never rotates the refresh token, which is useless without the client's secret."""

    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS

    def authenticate_refresh_token(self, refresh_token: str) -> Token | None:
        token = token_in_force("refresh", refresh_token, holder=self.request.client)
        if token and _repeats_the_login(token, self.request.payload.scope or ""):
            self.request.payload = BasicOAuth2Payload({**self.request.payload.data, "scope": ""})
        return token

    def authenticate_user(self, refresh_token: Token) -> Subject:
        return refresh_token.subject

    def revoke_old_credential(self, refresh_token: Token) -> None:
        pass


def _repeats_the_login(token: Token, scope: str) -> bool:
    """Return whether a scope is the token's own, together with what the login had dropped."""
    held, grantable = set(token.scope.split()), clients.allowed_scope(token.client.row, scope)
    # An edit may have allowed `email` since. Unlike `phone`, that is not worth a new login.
    return held <= set(scope.split()) and set(grantable.split()) <= held | {"email"}


def token_in_force(kind: TokenKind, text: str, *, holder: Client | None = None) -> Token | None:
    """Return the token if it is valid. A refresh also renews the hmdp session behind it."""
    services = current_services()
    if (found := grants.read_token(services, kind, text)) is None:
        return None
    grant, scope = found
    client = clients.find(services, grant.client_id)
    if client is None or (holder and holder.get_client_id() != client.id):
        return None
    subject = grants.subject_of(services, grant.user_id, grant.session_id, renew=kind == "refresh")
    if subject is None or not subject.may_use(services, client):
        return None
    scope = clients.allowed_scope(client, scope)  # the client may have been edited since
    return Token(grant_id=grant.id, scope=scope, client=Client(client), subject=subject)


def new_tokens(*, scope: str, include_refresh_token: bool, request: Request, **_: Any) -> Any:
    services = current_services()
    grant_id = (request.authorization_code or request.refresh_token).grant_id
    tokens = {"token_type": "Bearer", "expires_in": grants.TOKEN_LIFETIME, "scope": scope}
    tokens["access_token"] = grants.token_for(services, "access", grant_id, scope)
    if include_refresh_token:
        tokens["refresh_token"] = grants.token_for(services, "refresh", grant_id, scope)
    return tokens
