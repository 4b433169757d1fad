"""Clients, codes and tokens, with the methods that Authlib asks for."""

import hmac
from dataclasses import dataclass
from typing import Any

from authlib.oauth2.rfc6749 import ClientMixin, TokenMixin
from authlib.oidc.core import AuthorizationCodeMixin

from hmdp.addons.oidc.clients import allowed_scope
from hmdp.addons.oidc.grants import Subject
from hmdp.core.crypto import digest_of
from hmdp.core.db import Record
from hmdp.core.services import current_services

GRANT_TYPES = ("authorization_code", "refresh_token")
AUTH_METHODS = ["client_secret_basic", "client_secret_post"]


@dataclass(frozen=True, repr=False)
class Client(ClientMixin):
    row: Record

    @property
    def client_metadata(self) -> dict[str, Any]:
        return {"post_logout_redirect_uris": self.row.post_logout_uris.split()}

    def get_client_id(self) -> str:
        return str(self.row.id)

    def get_default_redirect_uri(self) -> None:
        return None

    def check_redirect_uri(self, redirect_uri: str) -> bool:
        return redirect_uri in self.row.redirect_uris.split()

    def get_allowed_scope(self, scope: str | None) -> str | None:
        return allowed_scope(self.row, scope) if scope and "openid" in scope.split() else None

    def check_client_secret(self, client_secret: str) -> bool:
        if not (is_right := hmac.compare_digest(digest_of(client_secret), self.row.secret_digest)):
            current_services().warn_once(f"The client {self.row.name} has sent a wrong secret.")
        return is_right

    def check_endpoint_auth_method(self, method: str, endpoint: str) -> bool:
        return method in AUTH_METHODS

    def check_response_type(self, response_type: str) -> bool:
        return response_type == "code"

    def check_grant_type(self, grant_type: str) -> bool:
        return grant_type in GRANT_TYPES


@dataclass(frozen=True, kw_only=True, repr=False)
class Code(AuthorizationCodeMixin):
    grant_id: str
    client_id: str
    redirect_uri: str
    scope: str
    nonce: str | None
    code_challenge: str | None
    user_id: int
    session_id: str
    auth_time: int | None
    code_challenge_method: str = "S256"

    def get_redirect_uri(self) -> str:
        return self.redirect_uri

    def get_scope(self) -> str:
        return self.scope

    def get_nonce(self) -> str | None:
        return self.nonce

    def get_auth_time(self) -> int | None:
        return self.auth_time


@dataclass(frozen=True, kw_only=True, repr=False)
class Token(TokenMixin):
    """A valid token. No object is made for one that has expired or was revoked."""

    grant_id: str
    scope: str
    client: Client
    subject: Subject

    def check_client(self, client: Client) -> bool:
        return client.get_client_id() == self.client.get_client_id()

    def get_client(self) -> Client:
        return self.client

    def get_user(self) -> Subject:
        return self.subject

    def get_scope(self) -> str:
        return self.scope

    def is_expired(self) -> bool:
        return False

    def is_revoked(self) -> bool:
        return False
