"""Join the add-on to an application."""

from functools import partial

from hmdp.addons.java import adoption, forks
from hmdp.core.services import Services
from hmdp.ops.doctor_redis import RedisChecks
from hmdp.ops.self_test import SelfTestSteps
from hmdp.sessions.store import Sessions

_BATCHES_FOR_DOCTOR = 100  # of about 1,000 keys. `sessions adopt` searches them all


def register(services: Services) -> None:
    services[Sessions].adopter = partial(adoption.adopt, services)
    services[RedisChecks].append(partial(forks.unreadable_sessions, services, _BATCHES_FOR_DOCTOR))
    services[SelfTestSteps].append(
        lambda store: adoption.add_our_fields(store, services.settings, "0", None, "")
    )
