"""Block a phone prefix or a network. The database has the list, and every worker follows it."""

from contextlib import suppress
from time import monotonic

from hmdp.abuse import block_queries as blocks
from hmdp.abuse.block_copy import BlockCopy
from hmdp.abuse.block_list import BlockList, canonical_pattern
from hmdp.accounts.audit import AuditTrail
from hmdp.core.errors import Conflict, Failure, Forbidden, NotFound, Unavailable
from hmdp.core.services import Services
from hmdp.core.visitor import Visitor

_COPY_EVERY = 60


def add_block(services: Services, typed: str, admin: Visitor) -> str:
    pattern = canonical_pattern(typed, services.settings.regions)
    if pattern not in {row.pattern for row in blocks.listing(services.db)}:
        with suppress(Conflict), services.db.transaction() as tx:  # another admin was quicker
            blocks.add(tx, pattern)
            services[AuditTrail].add(tx, "add_block", None, admin, pattern)
    with suppress(Failure):
        follow_blocks(services)
    return pattern


def remove_block(services: Services, typed: str, admin: Visitor) -> str:
    pattern = canonical_pattern(typed, services.settings.regions)
    with services.db.transaction() as tx:
        if not blocks.remove(tx, pattern):
            raise NotFound("no_such_block")
        services[AuditTrail].add(tx, "remove_block", None, admin, pattern)
    with suppress(Failure):
        follow_blocks(services)
    return pattern


def follow_blocks(services: Services) -> None:
    """While the database is down, a worker keeps the list that it has."""
    known = services[BlockList]
    if known.patterns is None:
        with suppress(Unavailable):
            known.take(services[BlockCopy].read(), turn=0)
    turn = next(known.turns)
    patterns = [row.pattern for row in blocks.listing(services.db)]
    if known.take(patterns, turn) or (patterns and monotonic() > known.copied_at + _COPY_EVERY):
        services[BlockCopy].write(patterns)
        known.copied_at = monotonic()


def refuse_if_blocked(services: Services, phone: str, visitor: Visitor) -> None:
    by_phone = services[BlockList].covers_phone(phone)
    if by_phone or services[BlockList].covers_address(visitor.address):
        services.metrics.refusals.labels("blocked").inc()
        raise Forbidden("blocked_phone" if by_phone else "blocked_network")
