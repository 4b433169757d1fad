"""A browser sends one session cookie for each domain that has set one, and does not say whose."""

from collections.abc import Sequence

from hmdp.errors import NotLoggedIn
from hmdp.flows.check_login import check_login
from hmdp.flows.services import Services
from hmdp.protocol.tokens import MOST_COOKIES
from hmdp.store.session_types import SessionUser


def token_that_counts(services: Services, tokens: Sequence[str]) -> str:
    """The newest live one. Raises NotLoggedIn or Unavailable."""
    if len(tokens) == 1:
        return tokens[0]
    # A sibling site can plant a cookie of its own account, so doubt logs nobody in.
    if len(tokens) > MOST_COOKIES:
        raise NotLoggedIn(message="too_many_cookies")
    live, why_not = _check_each(services, tokens)
    if not live:
        raise why_not
    if len({user.id for user in live.values()}) > 1:
        raise NotLoggedIn(message="two_accounts")
    return list(live)[-1]


def live_sessions(services: Services, tokens: Sequence[str]) -> list[SessionUser]:
    return list(_check_each(services, tokens)[0].values())


def _check_each(
    services: Services, tokens: Sequence[str]
) -> tuple[dict[str, SessionUser], NotLoggedIn]:
    live, why_not = {}, NotLoggedIn()
    for token in tokens:
        try:
            live[token] = check_login(services, token)
        except NotLoggedIn as refusal:
            why_not = refusal if refusal.reason else why_not
    return live, why_not
