"""Block a phone prefix or a network. The database has the list, and every worker follows it."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from itertools import count
from time import monotonic

from sqlalchemy import BigInteger, String, select
from sqlalchemy.orm import Mapped, mapped_column

from hmdp.accounts.audit import AuditTrail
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
    """The blocks, as each worker keeps them in memory."""

    def __init__(self) -> None:
        self.patterns: Sequence[str] | None = None  # None until the first read
        self.copied_at = 0.0
        self.read_numbers = count(1)
        self._last_read = 0
        self._prefixes: tuple[str, ...] = ()
        self._networks: list[IPv4Network | IPv6Network] = []

    def replace(self, patterns: Sequence[str], read_number: int) -> bool:
        """Return True if the list changed. A read that began before the last one is ignored."""
        self._last_read = max(read_number, self._last_read)
        if read_number < self._last_read or patterns == self.patterns:
            return False
        self._prefixes = tuple(each for each in patterns if each.startswith("+"))
        self._networks = [ip_network(each) for each in patterns if not each.startswith("+")]
        self.patterns = patterns
        return True

    def covers_phone(self, phone: str) -> bool:
        return to_e164(phone).startswith(self._prefixes)

    def covers_address(self, address: str) -> bool:
        if not self._networks or address in ("", UNKNOWN):
            return False
        parsed = ip_address(address)
        return any(parsed in network for network in self._networks)


def add_block(services: Services, typed: str, admin: Visitor) -> str:
    db, pattern = services.db, canonical_pattern(typed, services.settings.regions)
    if not db.session.get(Block, pattern):
        with suppress(Conflict), db.session_transaction() as tx:  # another admin was quicker
            db.session.add(Block(pattern=pattern, created_at=int(time.time())))
            services[AuditTrail].add(tx, "add_block", None, admin, pattern)
    with suppress(Failure):
        follow_blocks(services)
    return pattern


def remove_block(services: Services, typed: str, admin: Visitor) -> str:
    db, pattern = services.db, canonical_pattern(typed, services.settings.regions)
    with db.session_transaction() as tx:
        if not db.session.query(Block).filter_by(pattern=pattern).delete():
            raise NotFound("no_such_block")
        services[AuditTrail].add(tx, "remove_block", None, admin, pattern)
    with suppress(Failure):
        follow_blocks(services)
    return pattern


def follow_blocks(services: Services) -> None:
    """Read the list from the database. While that is down, a worker keeps the list that it has."""
    known, store = services[BlockList], services.store
    if known.patterns is None:  # Redis has a copy, for a worker that starts during an outage
        with suppress(Unavailable):
            known.replace((store.call("GET", BLOCKS()) or "").split(), read_number=0)
    number = next(known.read_numbers)
    patterns = [row.pattern for row in services.db.read(select(Block).order_by(Block.pattern))]
    has_changed = known.replace(patterns, number)
    if has_changed or (patterns and monotonic() > known.copied_at + _COPY_EVERY):
        save = command("SET", BLOCKS(), " ".join(patterns), "EX", BLOCKS.ttl(services.settings))
        store.each([save if patterns else command("DEL", BLOCKS())])  # the next copy retries this
        known.copied_at = monotonic()


def refuse_if_blocked(services: Services, phone: str, visitor: Visitor) -> None:
    by_phone = services[BlockList].covers_phone(phone)
    if by_phone or services[BlockList].covers_address(visitor.address):
        services.metrics.refusals.labels("blocked").inc()
        raise Forbidden("blocked_phone" if by_phone else "blocked_network")
