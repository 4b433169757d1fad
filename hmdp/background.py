"""What each worker does between requests."""

import time

from hmdp.accounts import phone_tails
from hmdp.accounts.activity import ActivityLog
from hmdp.accounts.failed_attempts import FailedAttempts
from hmdp.core.services import Services
from hmdp.sessions.revocation import queries as endings
from hmdp.sessions.revocation.log import EndingLog

_CLOCKS_DIFFER_BY = 60


def save_activity(services: Services) -> bool:
    return services[ActivityLog].save() | services[FailedAttempts].save()


def tidy(services: Services) -> bool:
    """Do a little, and say whether more is left."""
    services[EndingLog].save_soon()
    _ = services[ActivityLog].strict_since  # so that it counts from the server's start
    lifetime = endings.longest_lifetime(services.db, services.settings.session_lifetime)
    more_to_prune = endings.prune(services.db, before=time.time() - lifetime - _CLOCKS_DIFFER_BY)
    return phone_tails.index_more(services.db) or more_to_prune
