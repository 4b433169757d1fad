"""Copy a user's new nickname, icon or roles into their live sessions."""

from hmdp.accounts import queries as accounts
from hmdp.accounts.profile_cache import ProfileCache
from hmdp.core.db import Transaction
from hmdp.core.errors import EndReason
from hmdp.core.services import Services
from hmdp.sessions.revocation import queries as revocations
from hmdp.sessions.revocation.queries import Revocation
from hmdp.sessions.store import Sessions


def record_refresh(tx: Transaction, user_id: int) -> None:
    """Record that the sessions are out of date. Commit this, and then call `refresh_sessions`.

    The replay repeats the call if Redis loses it, or if a command cannot reach the embedded store.
    """
    revocations.add(tx, [Revocation(user_id, EndReason.NONE)])


def refresh_sessions(services: Services, user_id: int) -> None:
    """Bring the sessions and the cached profile up to date. Repeat that after a new change."""
    services[ProfileCache].forget(user_id)
    # List them before reading the account, so that a newer session never gets a removed role.
    live, ours = services[Sessions].of_user(user_id), ("", services.installation_id)
    keys, copied = [each.key for each in live if each.installation_id in ours], None
    while keys and (account := accounts.by_id(services.db, user_id)) and account != copied:
        services[Sessions].show(keys, account.nick_name, account.icon, account.roles)
        copied = account
