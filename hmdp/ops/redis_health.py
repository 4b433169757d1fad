"""What a Redis server says of itself, for /metrics and `doctor`."""

import re
from collections.abc import Callable
from functools import partial
from statistics import median
from timeit import repeat
from typing import Any, TypeVar

from redis.exceptions import ResponseError

from hmdp.core.redis import Key, Store

Answer = TypeVar("Answer")
# Before Redis 7, an error inside a script has no class of its own, only these words.
_CANNOT_WRITE = re.compile("OutOfMemory|ReadOnly|Moved|Ask|ClusterDown|OOM|READONLY|MISCONF|BUSY")
# Every command that we need, in scripts or outside. SET comes first and DEL last, so that the
# others find a string with a TTL, and leave nothing behind.
_NEEDED = (
    "SET {key} probe EX 10",
    *(f"{name} {{key}}" for name in ("GET", "EXISTS", "TTL", "PTTL", "INCR", "TYPE")),
    "EXPIRE {key} 10",
    "PEXPIRE {key} 10000",
    *(f"{name} {{key}} 0" for name in ("HMGET", "HEXISTS", "LINDEX", "LPUSH", "ZREM", "ZSCORE")),
    *(f"{name} {{key}} 0 0" for name in ("HSET", "HINCRBY", "LTRIM", "LREM", "ZADD", "ZRANGE")),
    *(f"{name} {{key}} 0 0" for name in ("ZCOUNT", "ZREMRANGEBYSCORE")),
    "SCAN 0 COUNT 1",
    "EVAL return 1 {key}",
    f"EVALSHA {'0' * 40} 1 {{key}}",
    "DEL {key}",
)
PROBE = Key("login:doctor:probe", "string", lambda s: 10, "doctors_commands")


def if_allowed(question: Callable[[], Answer]) -> Answer | None:
    """Return the answer, or None if the server forbids or lacks the command."""
    try:
        return question()
    except ResponseError:
        return None


def forbidden_commands(store: Store) -> list[str]:
    commands = (tuple(command.format(key=PROBE()).split()) for command in _NEEDED)
    return [command[0] for command in commands if not store.permits(PROBE(), command)]


def may_use_sessions(store: Store, token_prefix: str) -> bool:
    """Return whether the ACL covers TOKEN_PREFIX. This creates no key."""
    key = f"{token_prefix}doctor"
    return all(store.permits(key, (name, key, 10)) for name in ("HMGET", "EXPIRE"))


def is_a_refusal_of_scripts(failure: Exception) -> bool:
    """Return whether Redis refused a script itself, and is not just down, full or read-only."""
    cause = failure.__cause__
    return isinstance(cause, ResponseError) and not _CANNOT_WRITE.search(f"{cause!r} {cause}")


def latency_ms(master: Any) -> float:
    """Return the median of nine pings."""
    return median(repeat(master.ping, repeat=9, number=1)) * 1000


def count_keys(store: Store) -> int:
    with store.masters() as masters:
        return sum(if_allowed(master.dbsize) or 0 for master in masters.values())


def figures_of(master: Any) -> dict[str, Any]:
    """Return INFO, with the numbers of keys and of slow commands if the server gives them."""
    found = if_allowed(master.info) or {}
    if (size := if_allowed(master.dbsize)) is not None:
        found["keys"] = size
    if (slowest := if_allowed(lambda: master.slowlog_get(1))) is not None:
        found["slow_commands"] = slowest[0]["id"] + 1 if slowest else 0
    return found


def eviction_policies(store: Store) -> set[str]:
    """Return the masters' eviction policies, apart from `noeviction`."""
    with store.masters() as masters:
        told = (if_allowed(partial(master.info, "memory")) or {} for master in masters.values())
        return {info.get("maxmemory_policy", "noeviction") for info in told} - {"noeviction"}
