"""Choose among a browser's session cookies. It sends one for each domain that has set one."""

from collections.abc import Callable, Sequence
from wsgiref.types import WSGIEnvironment

from flask import request

from hmdp.core.errors import NotLoggedIn
from hmdp.core.services import Services, current_services
from hmdp.login.check_login import check_login
from hmdp.protocol.tokens import MOST_COOKIES
from hmdp.sessions.revocation.revoke import log_out
from hmdp.sessions.types import SessionUser
from hmdp.web import browser, logged_in_user, visitor

Check = Callable[[Services, str], SessionUser]


def choose_token(services: Services, tokens: Sequence[str], check: Check = check_login) -> str:
    """Return the newest token that is alive. Raise NotLoggedIn or Unavailable otherwise."""
    if len(tokens) == 1:
        return tokens[0]
    # A sibling subdomain can plant its own account's cookie, so refuse when in doubt.
    if len(tokens) > MOST_COOKIES:
        raise NotLoggedIn(message="too_many_cookies")
    live, why_not = _check_each(services, tokens, check)
    if not live:
        raise why_not
    if len({user.id for user in live.values()}) > 1:
        raise NotLoggedIn(message="two_accounts")
    return list(live)[-1]


def live_sessions(services: Services, tokens: Sequence[str]) -> list[SessionUser]:
    return list(_check_each(services, tokens, check_login)[0].values())


def _check_each(
    services: Services, tokens: Sequence[str], check: Check
) -> tuple[dict[str, SessionUser], NotLoggedIn]:
    live, why_not = {}, NotLoggedIn()
    for token in tokens:
        try:
            live[token] = check(services, token)
        except NotLoggedIn as refusal:
            if refusal.code != "not_logged_in" or not why_not.reason:  # a ban outranks a timeout
                why_not = refusal
    return live, why_not


def share_cookie(environ: WSGIEnvironment, services: Services, user: SessionUser) -> None:
    """Set the cookie again for COOKIE_DOMAIN. An older one would not reach the subdomains."""
    if services.settings.cookie_domain and (tokens := browser.cookie_tokens(environ)):
        ttl = user.ttl if user.kind.remembered else None
        browser.set_cookie(environ, choose_token(services, tokens), ttl)


def log_out_of_this_browser() -> None:
    """End this session and that of any other cookie that was sent, and clear the cookie."""
    services, cookies = current_services(), browser.cookie_tokens(request.environ)
    # A second live cookie would keep the browser logged in.
    for user in live_sessions(services, cookies) if len(cookies) > 1 else [logged_in_user()]:
        log_out(services, user, visitor())
    browser.clear_cookie(request.environ)
