"""The provider's endpoints. They answer as the standard says, not in our envelope."""

from typing import Any, cast
from urllib.parse import urlencode

from authlib.common.urls import add_params_to_uri
from authlib.oauth2 import OAuth2Error
from authlib.oauth2.rfc6749 import (
    AccessDeniedError,
    InvalidRequestError,
    UnsupportedResponseTypeError,
)
from authlib.oidc.rpinitiated import EndSessionRequest
from flask import Response, jsonify, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from hmdp.addons.oidc import clients, signing
from hmdp.addons.oidc.adapters import Client
from hmdp.addons.oidc.browser_session import BrowserSession, return_path, user_or_nobody
from hmdp.addons.oidc.grants import Subject, subject_of
from hmdp.addons.oidc.provider import metadata, server
from hmdp.core.db import Record
from hmdp.core.errors import InvalidRequest, NotFound, Unavailable
from hmdp.core.services import current_services
from hmdp.login.web.cookies import live_sessions, log_out_of_this_browser
from hmdp.protocol.urls import is_local, origin_of
from hmdp.sessions.revocation.revoke import log_out
from hmdp.web import OurBlueprint, browser, logged_in_user, public, refusals, visitor
from hmdp.web.access import LOGIN_RESULT
from hmdp.web.inputs import LARGEST_BODY, raw_body

blueprint = OurBlueprint("hmdp_oidc", __name__)
pages = OurBlueprint("hmdp_oidc_pages", __name__, url_prefix="/oidc", has_pages=True)
LogoutRequest = EndSessionRequest[Client, Subject]


@pages.url_value_preprocessor
@blueprint.url_value_preprocessor
def _take_posts_from_any_site(*_: Any) -> None:
    request.environ[browser.FROM_ANY_SITE] = True


@pages.before_request
@blueprint.before_request
def _bound_the_body() -> None:
    raw_body(LARGEST_BODY)


@pages.before_request
def _turn_a_post_into_a_get() -> ResponseReturnValue | None:
    """Redirect a POST to a GET, because a browser leaves our cookie out of a cross-site POST."""
    if request.method != "POST":
        return None
    query = urlencode(list(request.values.items(multi=True)))
    return redirect(f"{url_for(str(request.endpoint))}?{query}", 303)


@blueprint.errorhandler(Unavailable)
def _say_it_is_temporary(failure: Unavailable) -> ResponseReturnValue:
    return jsonify(error="temporarily_unavailable"), 503


@pages.errorhandler(OAuth2Error)
def _tell_the_client_or_the_user(error: OAuth2Error) -> ResponseReturnValue:
    if error.redirect_uri:  # which Authlib sets only once it has found it registered
        return server.handle_error_response(None, error)
    quotes_the_link = isinstance(error, UnsupportedResponseTypeError)
    why = error.error if quotes_the_link else error.description
    return refusals.refuse(InvalidRequest("bad_oidc_request", why=why))


@blueprint.get("/.well-known/openid-configuration")
@public
def discovery() -> Response:
    _refuse_while_off()
    return jsonify(metadata())


@blueprint.get("/oidc/jwks")
@public
def jwks() -> Response:
    _refuse_while_off()
    signing.signing_key(current_services())  # so that the first is published before it signs
    return jsonify(signing.public_keys(current_services()).as_dict(private=False))


@pages.before_request
def _refuse_while_off() -> None:
    if not (clients.listing(current_services()) or signing.published(current_services())):
        raise NotFound


@pages.route("/authorize", methods=["GET", "POST"])
@public
def authorize() -> ResponseReturnValue:
    session = BrowserSession()
    grant = server.get_consent_grant(session=session)
    subject, client = session.get_user(), grant.request.client.row
    if grant.interactions or subject is None:
        if is_local(target := return_path()):
            return redirect(url_for("hmdp_pages.login", next=target))
        too_long = InvalidRequestError("The request is longer than 8000 characters.")
        return server.create_authorization_response(grant=grant, error=too_long)
    if subject.may_use(current_services(), client):
        return server.create_authorization_response(grant=grant, grant_user=subject)
    if request.args.get("prompt") == "none":
        denied = AccessDeniedError("The user has none of the roles that this client requires.")
        return server.create_authorization_response(grant=grant, error=denied)
    has_the_role = not subject.account.roles.isdisjoint(client.required_roles.split())
    shown = {"name": client.name, "has_the_role": has_the_role}
    return render_template("hmdp/oidc/refused.html", **shown), 403


@blueprint.post("/oidc/token")
@public
def token() -> Response:
    return server.create_token_response()


@blueprint.route("/oidc/userinfo", methods=["GET", "POST"])
@public
def userinfo() -> Response:
    return server.create_endpoint_response("userinfo")


@pages.route("/logout", methods=["GET", "POST"])
@public
def logout() -> ResponseReturnValue:
    """Log out. Any site can link here, so ask the user unless it gives the session's ID token."""
    services, user = current_services(), user_or_nobody()
    try:
        asked = cast(LogoutRequest, server.validate_endpoint_request("end_session"))
    except InvalidRequestError:
        if user is None:
            raise
        # The hint's key may have been withdrawn.
        return _ask_first(clients.find(services, request.args.get("client_id")))
    hint = asked.id_token_claims
    own = [user] if user else live_sessions(services, browser.cookie_tokens(request.environ))
    is_unregistered = request.args.get("post_logout_redirect_uri") and not asked.redirect_uri
    is_doubtful = is_unregistered and services.settings.strict_security
    if own and (is_doubtful or not (hint and hint["sid"] in (each.session_id for each in own))):
        logged_in_user()  # with two accounts' cookies, the login page explains
        return _ask_first(asked.client.row if asked.client else None)
    if is_doubtful and hint:  # there is nobody to ask
        raise InvalidRequestError("'post_logout_redirect_uri' is not registered.")
    if own:
        log_out_of_this_browser()
    elif hint and (named := subject_of(services, int(hint["sub"]), hint["sid"], renew=False)):
        log_out(services, named.user, visitor())  # the client's server may call this itself
    if asked.redirect_uri:
        return redirect(asked.redirect_uri)
    request.environ.pop(LOGIN_RESULT, None)  # or the page's header would still show the account
    return render_template("hmdp/oidc/logged_out.html")


def _ask_first(client: Record | None) -> str:
    """Show a form for the usual logout, which then comes back here for the redirect."""
    address, state = (request.args.get(name) for name in ("post_logout_redirect_uri", "state"))
    kept = {"post_logout_redirect_uri": address, "state": state, "client_id": client and client.id}
    confirmed = f"{url_for('.logout')}?{urlencode({k: v for k, v in kept.items() if v})}"
    if client is None:
        back = url_for("hmdp_pages.me")
    elif address and address in client.post_logout_uris.split():
        back = add_params_to_uri(address, {"state": state} if state else {})
    else:
        back = origin_of(client.redirect_uris.split()[0].partition("?")[0])
    return render_template("hmdp/oidc/logout.html", confirmed=confirmed, back=back)
