"""Sessions in Redis: the hash, each user's index, and the limits on devices."""

import time

from hmdp.core.background import PeriodicTask
from hmdp.core.db.models import longest_lifetime
from hmdp.core.services import Services
from hmdp.sessions.revocation import queries as revocations
from hmdp.sessions.revocation.log import RevocationLog
from hmdp.sessions.revocation.replay import Checkpoints, EmbeddedReplay, Replay
from hmdp.sessions.revocation.revoke import RevokeAllListeners
from hmdp.sessions.stats import Stats
from hmdp.sessions.store import AdoptionGuards, Sessions

_CLOCKS_DIFFER_BY = 60


def register(services: Services) -> None:
    store, settings = services.store, services.settings
    services.add(Sessions(store, settings), Stats(store, settings), Checkpoints(store, settings))
    services.add(RevocationLog(services.db, services.slow_work))
    services.add(AdoptionGuards(), RevokeAllListeners())
    # The embedded store never fails over, so it needs only the revocations that commands record.
    replay = Replay() if settings.redis_url else EmbeddedReplay()
    # Urgent, since Redis may have been restored while we were down.
    services.tasks.append(PeriodicTask("Replaying revocations", replay, every=0.4, is_urgent=True))
    services.tasks.append(PeriodicTask("Pruning old revocations", _prune, every=5))


def _prune(services: Services) -> bool:
    services[RevocationLog].save_soon()
    lifetime = longest_lifetime(services.db, services.settings.session_lifetime)
    return revocations.prune(services.db, before=time.time() - lifetime - _CLOCKS_DIFFER_BY)
