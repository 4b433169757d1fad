"""What every way of logging in does with the request: the cookie, and the count of attempts."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from flask import Response, has_request_context, request

from hmdp.abuse.last_refusal import LastRefusals
from hmdp.accounts import queries as accounts
from hmdp.core.errors import Refusal
from hmdp.core.services import current_services
from hmdp.login.log_in import open_session
from hmdp.login.rules.session import CLIENTS, Login
from hmdp.login.web.cookies import live_sessions
from hmdp.web import browser, ok, visitor, visitors
from hmdp.web.access import session_user
from hmdp.web.schemas import is_a_yes


def log_in(
    user_id: int,
    method: str,
    client: str = "web",
    remember: bool = False,
    cookie: bool = False,
    *,
    agree: bool = False,
    carry: Any = None,
    linked: bool = False,
) -> str:
    """Open a session for a user whom the application has verified, and return its token.

    With `cookie`, the answer to this request sets the cookie. Raises a Refusal, as for a ban.
    `carry` is a JSON value for the signal `carried`, which comes only when the session has opened.
    `linked` says that the proof does not rest on the phone number, so dormancy does not stop it.
    """
    if client not in CLIENTS:
        raise ValueError("client must be web or app")
    services = current_services()
    with login_attempt(
        method,
        client=client,
        remember=remember,
        cookie=cookie,
        agree=is_a_yes(agree),  # it may come straight from a form
        proved=["link"] if linked else [],
        carry=json.loads(json.dumps(carry)),  # a ticket would store it as JSON
    ) as login:
        token = open_session(services, accounts.existing(services.db, user_id), login)
    _set_any_cookie(token, login)
    return token


@contextmanager
def login_attempt(
    method: str, *, cookie: bool, proved: Iterable[str] = (), phone: str = "", **options: Any
) -> Iterator[Login]:
    """Describe the request as a `Login`, and record how the block ends for /metrics and support."""
    services = current_services()
    if cookie:
        browser.refuse_untrusted_write(request.environ, services.settings)
        browser.refuse_if_it_would_drop_the_cookie(request.environ, services.settings)
    overwritten = browser.cookie_tokens(request.environ) if cookie else []
    by_header = has_request_context() and not browser.cookie_tokens(request.environ)

    def give_credential(credential: str) -> None:
        if has_request_context():
            visitors.give_credential(request.environ, credential, cookie=cookie)

    try:
        with services[LastRefusals].recording(phone) if phone else nullcontext():
            yield Login(
                method=method,
                visitor=visitor(),
                cookie=cookie,
                proved=frozenset(proved),
                replaces=live_sessions(services, overwritten),
                header_session=session_user() if by_header else None,
                give_credential=give_credential,
                **options,
            )
    except Refusal as refusal:
        services.metrics.logins.labels(method, refusal.code).inc()
        raise
    services.metrics.logins.labels(method, "ok").inc()


def token_answer(token: str, login: Login, **beside: Any) -> Response:
    """Answer with the token, or put it in the cookie instead if the login asked for that."""
    _set_any_cookie(token, login)
    return ok(None if login.cookie else token, **beside)


def _set_any_cookie(token: str, login: Login) -> None:
    if login.cookie:
        settings = current_services().settings
        longest = min(settings.remember_ttl, settings.session_lifetime)
        browser.set_cookie(request.environ, token, longest if login.remember else None)
