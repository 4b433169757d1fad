"""Sessions in Redis: the hash, each user's index, and the limits on devices."""

import time

from sqlalchemy import select, update

from hmdp.core.background import PeriodicTask
from hmdp.core.crypto import CLOCKS_DIFFER_BY
from hmdp.core.db.models import Installation, read_installation
from hmdp.core.db.poll import TICK
from hmdp.core.db.pruning import prune
from hmdp.core.services import Services
from hmdp.sessions.revocation.log import RevocationLog
from hmdp.sessions.revocation.queries import RevocationRow
from hmdp.sessions.revocation.replay import Checkpoints, EmbeddedReplay, Replay
from hmdp.sessions.revocation.revoke import RevokeAllListeners
from hmdp.sessions.stats import Stats
from hmdp.sessions.store import AdoptionGuards, Sessions

_LONGEST_LIFETIME = select(Installation.longest_lifetime)


def register(services: Services) -> None:
    store, settings = services.store, services.settings
    services.add(Sessions(store, settings), Stats(store, settings), Checkpoints(store, settings))
    services.add(RevocationLog(services.db, services.slow_work))
    services.add(AdoptionGuards(), RevokeAllListeners())
    # The embedded store never fails over, so it needs only the revocations that commands record.
    replay = Replay() if settings.redis_url else EmbeddedReplay()
    # Urgent, since Redis may have been restored while we were down.
    services.tasks.append(PeriodicTask("Replaying revocations", replay, TICK, is_urgent=True))
    services.tasks.append(PeriodicTask("Pruning old revocations", _prune, every=5))


def _prune(services: Services) -> bool:
    """Delete the revocations that are older than the highest SESSION_LIFETIME so far."""
    services[RevocationLog].save_soon()
    lifetime = services.settings.session_lifetime
    if (longest := services.poll.latest(_LONGEST_LIFETIME) or 0) < lifetime:
        read_installation(services.db)  # which adds the row if it is missing
        shorter = update(Installation).where(Installation.longest_lifetime < lifetime)
        services.db.write(shorter.values(longest_lifetime=lifetime))
    before = time.time() - max(longest, lifetime) - CLOCKS_DIFFER_BY
    return prune(services, RevocationRow, before=before)
