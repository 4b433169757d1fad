"""Limits, blocks, known devices and test phones. See docs/abuse.md."""

from hmdp.abuse.blocks import BlockList, follow_blocks
from hmdp.abuse.fixed_codes import FixedCodes
from hmdp.abuse.known_devices import KnownDevices
from hmdp.abuse.last_refusal import LastRefusals
from hmdp.abuse.limits import Limits
from hmdp.core.background import PeriodicTask
from hmdp.core.db.poll import TICK
from hmdp.core.services import Services
from hmdp.sessions.revocation.revoke import RevokeAllListeners


def register(services: Services) -> None:
    store, settings = services.store, services.settings
    services.add(Limits(store, settings, services.metrics), FixedCodes(settings))
    services.add(KnownDevices(store, settings), BlockList(), LastRefusals(store, settings))
    services[RevokeAllListeners].append(services[KnownDevices].record_each)
    services.tasks += [
        PeriodicTask("Reading the blocks", follow_blocks, TICK, is_urgent=True),
        PeriodicTask("Refunding limits", lambda s: s[Limits].repeat_failed_refunds(), TICK / 2),
    ]
