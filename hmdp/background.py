"""What each worker does between requests."""

import time

from hmdp.abuse.blocks import follow_blocks
from hmdp.accounts import phone_tails
from hmdp.core.background import Repeater
from hmdp.core.db import site
from hmdp.core.services import Services
from hmdp.sessions.revocation import queries as endings
from hmdp.sessions.revocation.replay import CommandSweeps, Replay

_REPLAY_EVERY, _BLOCKS_EVERY, _ACTIVITY_EVERY, _TIDY_EVERY = 0.4, 1, 1, 5
_CLOCKS_DIFFER_BY = 60


def start(services: Services) -> None:
    tidying = Repeater("Tidying the database", services, tidy, _TIDY_EVERY)
    saving = Repeater("Saving the users' activity", services, save_activity, _ACTIVITY_EVERY)
    urgent = [Repeater("Reading the blocks", services, follow_blocks, _BLOCKS_EVERY)]
    # The embedded store cannot stall or go back in time, but no command can reach it.
    replay = Replay() if services.settings.redis_url else CommandSweeps()
    urgent.append(Repeater("The replay of endings", services, replay, _REPLAY_EVERY))
    chores = [
        Repeater(each.name, services, each.action, each.every) for each in services.addons.chores
    ]
    for repeater in (tidying, saving, *urgent, *chores):
        services.repeaters.append(repeater)
        repeater.start()
    # Redis may have been restored while we were down. A silent database must not stop checks.
    deadline = time.monotonic() + 1
    for repeater in urgent:
        repeater.has_tried.wait(deadline - time.monotonic())


def save_activity(services: Services) -> bool:
    return services.activity.save() | services.failed_attempts.save()


def tidy(services: Services) -> bool:
    """Do a little, and say whether more is left."""
    services.endings.save_soon()
    _ = services.activity.strict_since  # so that it counts from the server's start
    lifetime = site.longest_lifetime(services.db, services.settings.session_lifetime)
    more_to_prune = endings.prune(services.db, before=time.time() - lifetime - _CLOCKS_DIFFER_BY)
    return phone_tails.index_more(services.db) or more_to_prune
