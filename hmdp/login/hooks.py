"""The tutorial's two interceptors. The first runs on every path; the second enforces login."""

from flask import g, request

from hmdp.core.errors import Refusal
from hmdp.core.services import current_services
from hmdp.login.check_login import check_login
from hmdp.login.web.cookies import choose_token
from hmdp.web import browser
from hmdp.web.access import LOGIN_RESULT, needs_no_login, why_no_user


def load_user() -> None:
    """Put the token's user in `g.user`, and renew the session. Refuses nothing."""
    g.user = None
    environ = request.environ
    tokens, in_cookie = browser.tokens_of(environ)
    if not tokens:
        return
    services = current_services()
    try:
        if in_cookie:
            browser.refuse_untrusted_write(environ, services.settings)
        token = choose_token(services, tokens)  # a browser may send several cookies
        g.user = environ[LOGIN_RESULT] = user = check_login(services, token)
    except Refusal as refusal:
        environ[LOGIN_RESULT] = refusal  # `require_login` raises it if the route is protected
        return
    if in_cookie:
        browser.renew_cookie(environ, token, user)


def require_login() -> None:
    """Refuse anonymous requests for all that is not public."""
    if request.url_rule is None:
        return  # becomes 404 or 405
    browser.check_origin_and_account(request.environ, current_services().settings)  # such as CSRF
    if g.user is None and not needs_no_login(request.url_rule):
        raise why_no_user()
