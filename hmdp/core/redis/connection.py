"""Calls to Redis. Every error becomes `Unavailable`, so that callers fail closed."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic, sleep
from typing import Any

import redis
from redis.client import NEVER_DECODE
from redis.exceptions import NoPermissionError, NoScriptError

from hmdp.core.background import unless_muted
from hmdp.core.errors import Unavailable
from hmdp.core.metrics import Metrics, start_at_zero
from hmdp.core.redis.calls import Call, Command, Script, command, round_trip
from hmdp.core.redis.topology import Node, Topology
from hmdp.core.settings import Settings
from hmdp.core.user_text import describe

log = logging.getLogger(__name__)
log.addFilter(unless_muted)
_ERRORS = (redis.RedisError, OSError)
_ERROR_KINDS = [
    name
    for name, kind in vars(redis.exceptions).items()
    if isinstance(kind, type) and issubclass(kind, redis.RedisError)
]
_MOST_RETRIES = 10
_LONGEST_PIPELINE = 1000
NOT_SENT = object()
_RESTORE_TTL = Script.load(__file__, "restore_ttl")


class Store:
    def __init__(self, topology: Topology, metrics: Metrics) -> None:
        self._topology = topology
        self._metrics = metrics
        self._log_at = 0.0
        self._gathered = ContextVar[list[Call] | None]("gathered", default=None)
        start_at_zero(metrics.redis_errors, ["paused", *_ERROR_KINDS])

    def call(self, name: str, key: str, *args: Any) -> Any:
        return self.batch([command(name, key, *args)])[0]

    def run(self, script: Script, keys: Sequence[str], *args: Any) -> Any:
        return self.batch([script.call(keys, *args)])[0]

    def batch(self, calls: Sequence[Call], *, repeatable: bool = False) -> list[Any]:
        """Like `each`, but raise if any call failed. The other calls have run by then."""
        replies = raise_any_failure(self.each(calls, repeatable=repeatable))
        for call, reply in zip(calls, replies, strict=True):
            if call.then:
                call.then(reply)
        return replies

    def each(
        self, calls: Sequence[Call], *, repeatable: bool = False, may_wait: bool = True
    ) -> list[Any]:
        """Send the calls in one round trip to each server, and return a reply for each.

        They may run in any order. A failed call's reply is an Unavailable, which is not raised.
        Pass `repeatable` if running them twice is harmless. Without `may_wait`, a call whose
        Cluster slot is moving gets the reply NOT_SENT.
        """
        replies = self._send(calls, repeatable)
        for _ in range(_MOST_RETRIES):
            if not any(isinstance(reply, redis.RedisError) for reply in replies):
                return replies
            if not (retries := self._retries(calls, replies, may_wait)):
                break
            again = self._send(list(retries.values()), repeatable)
            for position, reply in zip(retries, again, strict=True):
                replies[position] = reply
        return list(map(self._result, calls, replies))

    def later(self, *calls: Call) -> None:
        """Send bookkeeping, and ignore its failure. Inside `gathering`, it waits for the end."""
        if (gathered := self._gathered.get()) is None:
            self.each(calls)
        else:
            gathered += calls

    @contextmanager
    def gathering(self) -> Iterator[None]:
        """Send in one round trip, when the block ends, all that it has given to `later`."""
        gathered: list[Call] = []
        before = self._gathered.set(gathered)
        try:
            yield
        finally:
            self._gathered.reset(before)
            self.each(gathered)

    def permits(self, key: str, command: Command) -> bool:
        """Return whether the server's ACL allows the command, even if it then fails."""
        [reply] = self._on_node(key, [command], False)
        return not isinstance(reply, NoPermissionError)

    def restore_ttl(self, key: str, ttl: int) -> None:
        self.run(_RESTORE_TTL, [key], ttl)

    def hash_tags(self) -> list[str]:
        """Return a Cluster hash tag for each master. A key with `{tag}` in it lives there."""
        try:
            return self._topology.hash_tags()
        except _ERRORS as error:
            raise self._failed(error) from error

    @contextmanager
    def masters(self) -> Iterator[dict[str, Any]]:
        """Yield a client for each master by name, for commands that take no key."""
        try:
            nodes = self._topology.masters()
            yield {name: self._admitted(node).client for name, node in nodes.items()}
        except _ERRORS as error:
            raise self._failed(error) from error

    def application_client(self) -> Any:
        return self._topology.application_client()

    def ping(self) -> None:
        with self.masters() as masters:
            for master in masters.values():
                master.ping()

    def _send(self, calls: Sequence[Call], repeatable: bool) -> list[Any]:
        """Send each server its calls as a pipeline, and return the replies in the calls' order."""
        if self._topology.is_one_server and 0 < len(calls) <= _LONGEST_PIPELINE:
            return self._pipeline(calls, repeatable)
        pipelines, replies = defaultdict(list), dict[int, Any]()
        for position, call in enumerate(calls):
            server = self._topology.shard_of(call.key)
            pipelines[server, position // _LONGEST_PIPELINE].append(position)
        for positions in pipelines.values():
            answers = self._pipeline([calls[each] for each in positions], repeatable)
            replies.update(zip(positions, answers, strict=True))
        return [replies[position] for position in range(len(calls))]

    def _pipeline(self, calls: Sequence[Call], repeatable: bool) -> list[Any]:
        try:
            return self._on_node(calls[0].key, [call.command for call in calls], repeatable)
        except Unavailable as failure:
            return [failure] * len(calls)

    def _retries(
        self, calls: Sequence[Call], replies: list[Any], may_wait: bool
    ) -> dict[int, Call]:
        """Return the calls that did not run, because of an unknown script or a moved slot."""
        retries, loaded, longest_pause = {}, set(), 0.0
        for position, reply in enumerate(replies):
            call = calls[position]
            if isinstance(reply, NoScriptError):
                script = self._topology.shard_of(call.key), call.script
                retries[position] = call if script in loaded else call.with_source()
                loaded.add(script)  # the first call loads it for those behind it
            elif (pause := self._topology.reroute(reply)) and not may_wait:
                replies[position] = NOT_SENT
            elif pause is not None:
                retries[position], longest_pause = call, max(pause, longest_pause)
        if longest_pause:
            sleep(longest_pause)
        return retries

    def _result(self, call: Call, reply: Any) -> Any:
        if not isinstance(reply, redis.RedisError):
            return reply
        return None if call.ignore_wrong_type and "WRONGTYPE" in str(reply) else self._failed(reply)

    def _on_node(self, key: str, commands: list[Command], repeatable: bool) -> list[Any]:
        try:
            return round_trip(self._admitted(self._topology.node_for(key)), commands, repeatable)
        except _ERRORS as error:
            raise self._failed(error) from error

    def _admitted(self, node: Node) -> Node:
        if not node.breaker.admits():
            self._metrics.redis_errors.labels("paused").inc()
            raise Unavailable
        return node

    def _failed(self, error: Exception) -> Unavailable:
        if isinstance(error, redis.TimeoutError):
            self._topology.trip_breakers()
        self._metrics.redis_errors.labels(type(error).__name__).inc()
        if monotonic() >= self._log_at:
            self._log_at = monotonic() + 1
            log.error("Redis failed: %s", describe(error))
        failure = Unavailable()
        failure.__cause__ = error
        return failure


class Repository:
    """The base of a class that keeps one kind of record in Redis."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings


def raise_any_failure(replies: list[Any]) -> list[Any]:
    for reply in replies:
        if isinstance(reply, Unavailable):
            raise reply
    return replies


def pipelined(client: Any, commands: Sequence[Command]) -> list[Any]:
    """Send the commands through a master's client. Error replies are returned, not raised."""
    pipeline = client.pipeline(transaction=False)
    for words in commands:
        pipeline.execute_command(*words)
    return list(pipeline.execute(raise_on_error=False))


def scan(master: Any, pattern: str = "*") -> Iterator[list[bytes]]:
    """Yield a master's key names in batches, as bytes, since others' names need not be text."""
    cursor = None
    while cursor != 0:
        cursor, names = master.scan(cursor or 0, pattern, 1000, **{NEVER_DECODE: True})
        yield names
