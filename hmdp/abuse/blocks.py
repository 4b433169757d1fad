"""Block a phone prefix or a network. The database has the list, and every worker follows it."""

import math
import re
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from itertools import accumulate, count
from time import monotonic
from typing import Any

from sqlalchemy import BigInteger, Select, String, func, select
from sqlalchemy.orm import Mapped, mapped_column

from hmdp.accounts.audit import AuditTrail
from hmdp.accounts.models import AuditEntry
from hmdp.core.db import Database, Model
from hmdp.core.errors import (
    Conflict,
    Failure,
    Forbidden,
    InvalidPhone,
    InvalidRequest,
    NotFound,
    Unavailable,
)
from hmdp.core.phone import LONGEST_INPUT, clean_digits, normalise, to_e164
from hmdp.core.redis import Key, command
from hmdp.core.services import Services
from hmdp.core.settings import DAY
from hmdp.core.visitor import Visitor
from hmdp.protocol.addresses import UNKNOWN, canonical_address

_COPY_EVERY = 60
_READ_EVERY = 600  # even without a sign of change, for rows that somebody has written by hand
BLOCKS = Key("login:blocks", "string", lambda s: 30 * DAY, "copy_of_blocks", site_wide=True)


class Block(Model):
    __tablename__ = "hmdp_block"

    pattern: Mapped[str] = mapped_column(String(64), primary_key=True)
    created_at: Mapped[int] = mapped_column(BigInteger)


def all_blocks(db: Database) -> Sequence[Block]:
    return db.session.scalars(select(Block).order_by(Block.pattern)).all()


def canonical_pattern(typed: str, regions: Sequence[str]) -> str:
    """Normalise what an admin typed, to a form such as `+86170` or `203.0.113.0/24`."""
    text = clean_digits(typed).replace("。", ".") if len(typed) <= LONGEST_INPUT else ""
    if prefix := re.fullmatch(r"(?:\+|00)([1-9][0-9]{0,14})\**", re.sub("[()-]", "", text)):
        return f"+{prefix[1]}"
    address, slash, bits = text.partition("/")
    with suppress(ValueError):
        ip_address(address)
        network = ip_network(canonical_address(address) + slash + bits, strict=False)
        if not network.prefixlen:
            raise InvalidRequest("blocks_everybody", field="pattern")
        return str(network)
    with suppress(InvalidPhone):  # only a whole phone is unambiguous without its country code
        return to_e164(normalise(typed, regions))
    raise InvalidRequest("bad_pattern", field="pattern")


class BlockList:
    """The blocks, as each worker keeps them in memory. A look-up tries each length of prefix."""

    def __init__(self) -> None:
        self.patterns: frozenset[str] | None = None  # None until the first read
        self.read_at = self.copied_at = -math.inf
        self.changes_seen: int | None = None
        self.read_numbers = count(1)
        self._last_read = 0
        self._networks: set[IPv4Network | IPv6Network] = set()
        self._sizes: set[tuple[int, int]] = set()  # of those networks: the IP version, and the bits

    def replace(self, patterns: Iterable[str], read_number: int) -> bool:
        """Return True if the list changed. A read that began before the last one is ignored."""
        self._last_read, new = max(read_number, self._last_read), frozenset(patterns)
        if read_number < self._last_read or new == self.patterns:
            return False
        self._networks = {ip_network(each) for each in new if not each.startswith("+")}
        self._sizes = {(each.version, each.prefixlen) for each in self._networks}
        self.patterns = new
        return True

    def covers_phone(self, phone: str) -> bool:
        return bool(self.patterns and not self.patterns.isdisjoint(accumulate(to_e164(phone))))

    def covers_address(self, address: str) -> bool:
        if not self._networks or address in ("", UNKNOWN):
            return False
        own = ip_network(address)
        around = (own.supernet(new_prefix=bits) for v, bits in self._sizes if v == own.version)
        return not self._networks.isdisjoint(around)


def add_block(services: Services, typed: str, admin: Visitor) -> str:
    db, pattern = services.db, canonical_pattern(typed, services.settings.regions)
    if not db.session.get(Block, pattern):
        with suppress(Conflict), db.session_transaction() as tx:  # another admin was quicker
            db.session.add(Block(pattern=pattern, created_at=int(time.time())))
            services[AuditTrail].add(tx, "add_block", None, admin, pattern)
    with suppress(Failure):
        _read_blocks(services)
    return pattern


def remove_block(services: Services, typed: str, admin: Visitor) -> str:
    db, pattern = services.db, canonical_pattern(typed, services.settings.regions)
    with db.session_transaction() as tx:
        if not db.session.query(Block).filter_by(pattern=pattern).delete():
            raise NotFound("no_such_block")
        services[AuditTrail].add(tx, "remove_block", None, admin, pattern)
    with suppress(Failure):
        _read_blocks(services)
    return pattern


def follow_blocks(services: Services) -> None:
    """Read the list if it has changed. While the database is down, keep the one that we have."""
    known = services[BlockList]
    if known.patterns is None:  # Redis has a copy, for a worker that starts during an outage
        with suppress(Unavailable):
            known.replace((services.store.call("GET", BLOCKS()) or "").split(), read_number=0)
    changes = services.poll.latest(_sign_of_change(services.db.engine.name))
    if changes != known.changes_seen or monotonic() > known.read_at + _READ_EVERY:
        _read_blocks(services)
        known.changes_seen, known.read_at = changes, monotonic()
    elif known.patterns and monotonic() > known.copied_at + _COPY_EVERY:
        _copy_to_redis(services)


@cache
def _sign_of_change(dialect: str) -> Select[Any]:
    """Return a query whose value changes with the blocks, whichever release changes them.

    Each change is audited without a user. This sums several ids, as they can commit out of order.
    """
    latest = select(AuditEntry.id, AuditEntry.action).where(AuditEntry.user_id.is_(None))
    if dialect == "postgresql":  # it needs this to use the index, and MariaDB would sort every row
        latest = latest.order_by(AuditEntry.user_id.desc())
    entry = latest.order_by(AuditEntry.id.desc()).limit(50).subquery().c
    return select(func.sum(entry.id)).where(entry.action.in_(["add_block", "remove_block"]))


def _read_blocks(services: Services) -> None:
    number = next(services[BlockList].read_numbers)
    patterns = (row.pattern for row in services.db.read(select(Block.pattern)))
    if services[BlockList].replace(patterns, number):
        _copy_to_redis(services)


def _copy_to_redis(services: Services) -> None:
    """Save the list in Redis. If that fails, the next copy makes up for it."""
    text, ttl = " ".join(services[BlockList].patterns or ()), BLOCKS.ttl(services.settings)
    save = command("SET", BLOCKS(), text, "EX", ttl)
    services.store.each([save if text else command("DEL", BLOCKS())])
    services[BlockList].copied_at = monotonic()


def refuse_if_blocked(services: Services, phone: str, visitor: Visitor) -> None:
    by_phone = services[BlockList].covers_phone(phone)
    if by_phone or services[BlockList].covers_address(visitor.address):
        services.metrics.refusals.labels("blocked").inc()
        raise Forbidden("blocked_phone" if by_phone else "blocked_network")
