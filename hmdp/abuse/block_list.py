"""The phone prefixes and networks that get no code, as each worker keeps them in memory."""

import re
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from itertools import count

from hmdp.core.errors import InvalidPhone, InvalidRequest
from hmdp.core.phone import LONGEST_INPUT, clean_digits, normalise, to_e164
from hmdp.protocol.addresses import UNKNOWN, canonical_address


def canonical_pattern(typed: str, regions: Sequence[str]) -> str:
    """`+86170` or `203.0.113.0/24`, however it was typed."""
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
    def __init__(self) -> None:
        self.patterns: Sequence[str] | None = None  # until they have been read once
        self.copied_at = 0.0
        self.turns = count(1)
        self._turn = 0
        self._prefixes: tuple[str, ...] = ()
        self._networks: list[IPv4Network | IPv6Network] = []

    def take(self, patterns: Sequence[str], turn: int) -> bool:
        """Whether that changed them. `turn` was drawn before the reading, so a stale one loses."""
        is_stale, self._turn = turn < self._turn, max(turn, self._turn)
        if is_stale or patterns == self.patterns:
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
