"""Limits, blocks, known devices and test phones. See docs/abuse.md."""

from hmdp.abuse.blocks import BlockCopy, BlockList, follow_blocks
from hmdp.abuse.fixed_codes import FixedCodes
from hmdp.abuse.known_devices import KnownDevices
from hmdp.abuse.limits import Limits
from hmdp.core.services import Chore, Services
from hmdp.sessions.revocation.revoke import RevokeAllListeners


def register(services: Services) -> None:
    store, settings = services.store, services.settings
    services.add(Limits(store, settings, services.metrics), FixedCodes(settings))
    services.add(KnownDevices(store, settings), BlockList(), BlockCopy(store, settings))
    services[RevokeAllListeners].append(services[KnownDevices].record_each)
    services.chores.append(Chore("Reading the blocks", follow_blocks, every=1, is_urgent=True))
