"""Copy a user's new nickname, icon or roles into their live sessions."""

from itertools import chain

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


def refresh_sessions(services: Services, *user_ids: int) -> None:
    """Bring the sessions and the cached profiles up to date. Repeat that after a new change."""
    services[ProfileCache].forget(*user_ids)
    sessions, ours = services[Sessions], ("", services.installation_id)
    # List them before reading the accounts, so that a newer session never gets a removed role.
    listed = sessions.read([*chain(*sessions.index.keys_of_each(user_ids))])
    live = [each for each in listed if each and each.installation_id in ours]
    copied = None
    while live and (latest := accounts.among(services.db, user_ids)) != copied:
        shown = ((each.key, latest[each.user_id]) for each in live if each.user_id in latest)
        calls = [sessions.show_call(key, a.nick_name, a.icon, a.roles) for key, a in shown]
        services.store.batch(calls)
        copied = latest
