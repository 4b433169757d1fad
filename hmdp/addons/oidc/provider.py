"""Authlib's server, put together. It holds no state, and finds the application by the request."""

from typing import Any

from authlib.integrations.flask_oauth2 import AuthorizationServer
from authlib.integrations.flask_oauth2.requests import FlaskOAuth2Payload, FlaskOAuth2Request
from authlib.oauth2.form_post import FormPost
from authlib.oauth2.multiple_response_types import MultipleResponseTypes
from authlib.oauth2.rfc6749 import (
    AuthorizationResponse,
    InvalidRequestError,
    OAuth2Request,
    OAuth2Response,
    ResourceProtector,
)
from authlib.oauth2.rfc6750 import BearerTokenValidator
from authlib.oauth2.rfc9207 import IssuerParameter
from authlib.oidc.rpinitiated import EndSessionEndpoint, EndSessionRequest
from flask import request as flask_request
from joserfc.jwk import KeySet, RSAKey

from hmdp.addons.oidc import clients, signing
from hmdp.addons.oidc.adapters import AUTH_METHODS, GRANT_TYPES, Client, Token
from hmdp.addons.oidc.claims import BAD_HINT, CLAIMS, FirstIdToken, IdToken, Request, UserInfoAnswer
from hmdp.addons.oidc.grant_types import CodeGrant, Pkce, RefreshGrant, new_tokens, token_in_force
from hmdp.addons.oidc.grants import Subject
from hmdp.core.services import current_services

_RESPONSE_MODES = ["query", "fragment", "form_post"]


class _Request(FlaskOAuth2Request[Client, Subject]):
    def __init__(self) -> None:
        # Authlib refuses http, which is what a request from behind a proxy looks like. PUBLIC_URL
        # decides whether the site has https.
        method, headers = flask_request.method, flask_request.headers
        OAuth2Request.__init__(self, method, f"https://hmdp{flask_request.path}", headers=headers)
        self._request, self.payload = flask_request, FlaskOAuth2Payload(flask_request)


class _Server(AuthorizationServer[Client, Subject]):
    defer_anonymous_errors = False  # a redirect reaches only the team's own applications

    def create_oauth2_request(self, request: Any) -> _Request:
        return _Request()

    def query_client(self, client_id: str) -> Client | None:
        row = clients.find(current_services(), client_id)
        return Client(row) if row else None

    def save_token(self, token: dict[str, Any], request: Request) -> None:
        """Store nothing, because each token is signed and names its grant."""

    def resolve_jwks(self) -> KeySet:
        return signing.public_keys(current_services())

    def resolve_signing_key(self, alg: str) -> RSAKey:
        return signing.signing_key(current_services())


class _Issuer(IssuerParameter):
    def get_issuer(self) -> str:
        return clients.issuer(current_services())


class _ResponseModes(MultipleResponseTypes):
    def get_supported_response_modes(self) -> list[str]:
        return _RESPONSE_MODES


class _FormPost(FormPost):
    def encode(self, response: AuthorizationResponse) -> OAuth2Response:
        """Replace our usual policy, which forbids this page's inline script and its form."""
        policy = "default-src 'none'; script-src 'unsafe-inline'"
        response.headers = [*response.headers, ("Content-Security-Policy", policy)]
        return super().encode(response)


class _AccessTokens(BearerTokenValidator[Token]):
    def authenticate_token(self, token_string: str) -> Token | None:
        return token_in_force("access", token_string)


class _LogoutRequests(EndSessionEndpoint[Client, Subject]):
    def validate_request(self, request: Request) -> EndSessionRequest[Client, Subject]:
        try:
            asked = super().validate_request(request)
        except (InvalidRequestError, TypeError, ValueError):  # their texts quote the token
            raise InvalidRequestError(BAD_HINT) from None
        if asked.id_token_claims and asked.client is None:  # its client has been revoked
            raise InvalidRequestError(BAD_HINT)
        return asked

    def get_algorithms(self) -> list[str]:
        return [signing.ALGORITHM]

    def is_post_logout_redirect_uri_legitimate(self, *_: Any, **__: Any) -> bool:
        return True  # Authlib asks only about one that the client has registered


_protector = ResourceProtector[Token]()
_protector.register_token_validator(_AccessTokens())
server = _Server()
server.register_token_generator("default", new_tokens)
server.register_extension(_Issuer())
server.register_extension(_ResponseModes([_FormPost()]))
server.register_grant(CodeGrant, [Pkce(), FirstIdToken()])
server.register_grant(RefreshGrant, [IdToken()])
server.register_endpoint(UserInfoAnswer(resource_protector=_protector))
server.register_endpoint(_LogoutRequests())


def metadata() -> dict[str, Any]:
    issuer = clients.issuer(current_services())
    return {
        "issuer": issuer,
        "authorization_endpoint": f"{issuer}/oidc/authorize",
        "token_endpoint": f"{issuer}/oidc/token",
        "userinfo_endpoint": f"{issuer}/oidc/userinfo",
        "jwks_uri": f"{issuer}/oidc/jwks",
        "end_session_endpoint": f"{issuer}/oidc/logout",
        "scopes_supported": clients.SCOPES,
        "claims_supported": CLAIMS,
        "response_types_supported": ["code"],
        "response_modes_supported": _RESPONSE_MODES,
        "grant_types_supported": GRANT_TYPES,
        "code_challenge_methods_supported": ["S256"],
        "prompt_values_supported": ["none", "login", "consent", "select_account"],
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": [signing.ALGORITHM],
        "token_endpoint_auth_methods_supported": AUTH_METHODS,
        "authorization_response_iss_parameter_supported": True,
        "backchannel_logout_supported": True,
        "backchannel_logout_session_supported": True,
        "request_uri_parameter_supported": False,
    }
