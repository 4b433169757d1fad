"""What each worker does between requests."""

import time

from hmdp.common.repeater import Repeater
from hmdp.db import endings, phone_tails, site
from hmdp.flows.replay import Replay
from hmdp.flows.services import Services

_REPLAY_EVERY, _TIDY_EVERY = 0.4, 5
_CLOCKS_DIFFER_BY = 60


def start(services: Services) -> None:
    tidying = Repeater("Tidying the database", services, tidy, _TIDY_EVERY)
    services.repeaters.append(tidying)
    tidying.start()
    if services.settings.redis_url:  # the embedded store cannot stall, or go back in time
        replay = Repeater("The replay of endings", services, Replay(), _REPLAY_EVERY)
        services.repeaters.append(replay)
        replay.start()
        # Redis may have been restored while we were down. A silent database must not stop checks.
        replay.has_tried.wait(1)


def tidy(services: Services) -> bool:
    """Do a little, and say whether more is left."""
    services.endings.save_soon()
    lifetime = site.longest_lifetime(services.db, services.settings.session_lifetime)
    more_to_prune = endings.prune(services.db, before=time.time() - lifetime - _CLOCKS_DIFFER_BY)
    return phone_tails.index_more(services.db) or more_to_prune
