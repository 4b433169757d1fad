"""A browser sends one session cookie for each domain that has set one, and does not say whose."""

from collections.abc import Callable, Sequence

from hmdp.core.errors import NotLoggedIn
from hmdp.core.services import Services
from hmdp.login.check_login import check_login
from hmdp.protocol.tokens import MOST_COOKIES
from hmdp.sessions.types import SessionUser

Check = Callable[[Services, str], SessionUser]


def token_that_counts(services: Services, tokens: Sequence[str], check: Check = check_login) -> str:
    """The newest live one. Raises NotLoggedIn or Unavailable."""
    if len(tokens) == 1:
        return tokens[0]
    # A sibling site can plant a cookie of its own account, so doubt logs nobody in.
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
