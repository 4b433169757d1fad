"""What a Redis server says of itself, for /metrics and `doctor`."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple, TypeVar

from redis.exceptions import ResponseError

from hmdp.core.redis import Key, Store

Answer = TypeVar("Answer")
# Before Redis 7, an error inside a script has no class of its own, only these words.
_CANNOT_WRITE = re.compile("OutOfMemory|ReadOnly|Moved|Ask|ClusterDown|OOM|READONLY|MISCONF|BUSY")
# Every command that we need, in scripts or outside. SET comes first and DEL last, so that
# the others meet a string with a TTL and leave nothing behind.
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
    """None where the server forbids or lacks the command, as managed ones often do."""
    try:
        return question()
    except ResponseError:
        return None


def forbidden_commands(store: Store) -> list[str]:
    commands = (tuple(command.format(key=PROBE()).split()) for command in _NEEDED)
    return [command[0] for command in commands if not store.permits(PROBE(), command)]


def may_use_sessions(store: Store, token_prefix: str) -> bool:
    """Whether the ACL covers TOKEN_PREFIX. The key is no token's, and nothing creates it."""
    key = f"{token_prefix}doctor"
    return all(store.permits(key, (name, key, 10)) for name in ("HMGET", "EXPIRE"))


def is_a_refusal_of_scripts(failure: Exception) -> bool:
    """False where the server is down, full or read-only, or the key is on another Cluster node."""
    cause = failure.__cause__
    return isinstance(cause, ResponseError) and not _CANNOT_WRITE.search(f"{cause!r} {cause}")


class Examination(NamedTuple):
    """What one master told `doctor`. Whatever it would not tell is left out."""

    latency_ms: float
    info: dict[str, Any]
    appendfsync: str | None


def examine_masters(store: Store) -> Iterator[tuple[str, Examination]]:
    with store.masters() as masters:
        for name, master in masters.items():
            latency = _latency_ms(master)
            # INFO rather than CONFIG where we can: managed servers forbid CONFIG far more often.
            info = if_allowed(master.info) or {}
            config = if_allowed(partial(master.config_get, "appendfsync")) or {}
            yield name, Examination(latency, info, config.get("appendfsync"))


def _latency_ms(master: Any) -> float:
    timings = []
    for _ in range(9):
        started = perf_counter()
        master.ping()
        timings.append(perf_counter() - started)
    return sorted(timings)[4] * 1000


def count_keys(store: Store) -> int:
    with store.masters() as masters:
        return sum(if_allowed(master.dbsize) or 0 for master in masters.values())


def figures_by_master(store: Store) -> dict[str, dict[str, Any]]:
    with store.masters() as masters:
        return {name: _figures(master) for name, master in masters.items()}


def _figures(master: Any) -> dict[str, Any]:
    """INFO, with the number of keys and of slow commands, as far as the server tells."""
    found = if_allowed(master.info) or {}
    if (size := if_allowed(master.dbsize)) is not None:
        found["keys"] = size
    if (slowest := if_allowed(lambda: master.slowlog_get(1))) is not None:
        found["slow_commands"] = slowest[0]["id"] + 1 if slowest else 0
    return found


def eviction_policies(store: Store) -> set[str]:
    """Those of the masters that are not `noeviction`."""
    with store.masters() as masters:
        told = (if_allowed(partial(master.info, "memory")) or {} for master in masters.values())
        return {info.get("maxmemory_policy", "noeviction") for info in told} - {"noeviction"}
