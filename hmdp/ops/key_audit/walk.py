"""Walk every key with SCAN, and learn the facts about each that an audit needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from hmdp.core.redis import keys
from hmdp.core.redis.connection import pipelined, scan
from hmdp.ops.redis_health import if_allowed

_LENGTH_COMMANDS = {
    "hash": "HLEN",
    "list": "LLEN",
    "set": "SCARD",
    "zset": "ZCARD",
    "stream": "XLEN",
}
# MEMORY USAGE is sampled and never under 1 byte a member, so smaller keys need no count.
_TOO_SMALL_TO_COUNT = 5000


@dataclass(slots=True)
class KeyFacts:
    name: str
    declared: keys.Key | None
    type: str
    ttl_ms: int  # -1 with no TTL
    size: int | None  # None where the server does not tell
    frequency: int | None
    members: int = 0


class Walk:
    """Yields one master's keys in batches. `unknowns` names the facts that the server withheld."""

    def __init__(self, master: Any, token_prefix: str) -> None:
        self._master = master
        self._token_prefix = token_prefix
        policy = (if_allowed(lambda: master.info("memory")) or {}).get("maxmemory_policy", "")
        self._has_frequencies = "lfu" in policy
        self.unknowns: set[str] = set() if self._has_frequencies else {"frequency"}

    def __iter__(self) -> Iterator[list[KeyFacts]]:
        for names in scan(self._master):
            yield self._inspect(names)

    def _inspect(self, names: list[bytes]) -> list[KeyFacts]:
        nothing = [None] * len(names)
        types, ttls = self._ask(("TYPE",), names), self._ask(("PTTL",), names)
        sizes = self._ask(("MEMORY", "USAGE"), names)
        frequencies = self._ask(("OBJECT", "FREQ"), names) if self._has_frequencies else nothing
        batch = []
        for raw, kind, ttl, size, frequency in zip(
            names, types, ttls, sizes, frequencies, strict=True
        ):
            if kind is None or ttl is None:
                self.unknowns.add("access")
            elif kind != "none" and ttl != -2:  # or it expired after SCAN saw it
                name = raw.decode(errors="backslashreplace")
                declared = keys.declared(name, self._token_prefix)
                facts = KeyFacts(name, declared, kind, ttl, size, frequency)
                if size is None:
                    self.unknowns.add("size")
                if kind in _LENGTH_COMMANDS and (size is None or size > _TOO_SMALL_TO_COUNT):
                    facts.members = self._ask((_LENGTH_COMMANDS[kind],), [raw])[0] or 0
                batch.append(facts)
        return batch

    def _ask(self, command: tuple[str, ...], names: list[bytes]) -> list[Any]:
        replies = pipelined(self._master, [(*command, name) for name in names])
        return [None if isinstance(reply, Exception) else reply for reply in replies]
