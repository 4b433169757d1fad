"""Calls to Redis. Whatever goes wrong becomes `Unavailable`, so nothing passes by accident."""

import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from time import monotonic
from typing import Any

import hiredis
import redis
from redis.client import NEVER_DECODE
from redis.exceptions import NoPermissionError, NoScriptError

from hmdp.common.metrics import Metrics
from hmdp.common.redact import redact
from hmdp.errors import Unavailable
from hmdp.store.transport.cluster import Cluster
from hmdp.store.transport.topology import Node, Topology

log = logging.getLogger(__name__)
Command = tuple[Any, ...]
_ERRORS = (redis.RedisError, OSError)
_MOST_REROUTES = 10


class Script:
    """Files from lua/, joined. All the keys of one call are in one Cluster slot."""

    def __init__(self, *names: str) -> None:
        folder = files("hmdp.store") / "lua"
        self.source = "".join((folder / f"{name}.lua").read_text("utf-8") for name in names)
        self.sha = hashlib.sha1(self.source.encode(), usedforsecurity=False).hexdigest()


_RESTORE_TTL = Script("restore_ttl")


class Store:
    def __init__(self, topology: Topology, metrics: Metrics) -> None:
        self._topology = topology
        self._metrics = metrics
        self._log_at = 0.0

    def call(self, name: str, key: str, *args: Any) -> Any:
        return self._on_node(key, lambda node: node.client.execute_command(name, key, *args))

    def permits(self, key: str, command: Command) -> bool:
        """Whether the server's ACL lets the command through, whatever else it says to it."""

        def attempt(node: Node) -> bool:
            try:
                node.client.execute_command(*command)
            except redis.ResponseError as error:
                return not isinstance(error, NoPermissionError)
            return True

        return bool(self._on_node(key, attempt))

    def batch(self, commands: Sequence[Command]) -> list[Any]:
        """Single-key commands, in one round trip where one server holds them all.

        A key of the wrong type, which is some other application's, answers None.
        """
        if isinstance(self._topology, Cluster):
            return [self._on_node(command[1], _send_one, command) for command in commands]
        return list(self._on_node("", _send_all, commands)) if commands else []

    def run(self, script: Script, keys: Sequence[str], *args: Any) -> Any:
        return self._on_node(keys[0], _evaluate, script, (len(keys), *keys, *args))

    def run_hot(self, script: Script, keys: Sequence[str], *args: Any) -> Any:
        """`run` with less overhead, for a script that is harmless to repeat."""
        return self._on_node(keys[0], _evaluate_held, script, (len(keys), *keys, *args))

    def restore_ttl(self, key: str, ttl: int) -> None:
        self.run(_RESTORE_TTL, [key], ttl)

    @contextmanager
    def masters(self) -> Iterator[dict[str, Any]]:
        """A client for each master, by name, for work that concerns servers rather than keys."""
        try:
            nodes = self._topology.masters()
            yield {name: self._admitted(node).client for name, node in nodes.items()}
        except _ERRORS as error:
            raise self._failed(error) from error

    def ping(self) -> None:
        with self.masters() as masters:
            for master in masters.values():
                master.ping()

    def _on_node(self, key: str, action: Callable[..., Any], *args: Any) -> Any:
        reroutes = 0
        while True:
            try:
                return action(self._admitted(self._topology.node_for(key)), *args)
            except _ERRORS as error:
                if reroutes == _MOST_REROUTES or not self._topology.reroute(error):
                    raise self._failed(error) from error
                reroutes += 1

    def _admitted(self, node: Node) -> Node:
        if not node.breaker.admits():
            self._metrics.redis_errors.labels("paused").inc()
            raise Unavailable
        return node

    def _failed(self, error: Exception) -> Unavailable:
        if isinstance(error, redis.TimeoutError):
            self._topology.suspect()
        self._metrics.redis_errors.labels(type(error).__name__).inc()
        if monotonic() >= self._log_at:
            self._log_at = monotonic() + 1
            log.error("Redis failed: %s", describe(error))
        return Unavailable()


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {redact(str(error))}"


def pipelined(client: Any, commands: Sequence[Command]) -> list[Any]:
    """Error replies are returned, not raised."""
    pipeline = client.pipeline(transaction=False)
    for command in commands:
        pipeline.execute_command(*command)
    return list(pipeline.execute(raise_on_error=False))


def scan(master: Any, pattern: str = "*") -> Iterator[list[bytes]]:
    """A master's key names in batches. They stay bytes: other applications' need not be text."""
    cursor = None
    while cursor != 0:
        cursor, names = master.scan(cursor or 0, pattern, 1000, **{NEVER_DECODE: True})
        yield names


def _send_one(node: Node, command: Command) -> Any:
    try:
        return node.client.execute_command(*command)
    except redis.ResponseError as error:
        return _none_if_wrong_type(error)


def _send_all(node: Node, commands: Sequence[Command]) -> list[Any]:
    return list(map(_none_if_wrong_type, pipelined(node.client, commands)))


def _none_if_wrong_type(reply: Any) -> Any:
    if not isinstance(reply, Exception):
        return reply
    if "WRONGTYPE" not in str(reply):
        raise reply
    return None


def _evaluate(node: Node, script: Script, arguments: Command) -> Any:
    try:
        return node.client.evalsha(script.sha, *arguments)
    except NoScriptError:
        return node.client.eval(script.source, *arguments)


def _evaluate_held(node: Node, script: Script, arguments: Command) -> Any:
    """Skip the pool's checks and the client's bookkeeping, which cost more than the call."""
    if not node.most_held:
        return _evaluate(node, script, arguments)
    pool = node.client.connection_pool
    try:
        connection: Any = node.held.pop()
    except IndexError:
        connection = pool.get_connection()
    try:
        command: Command = ("EVALSHA", script.sha, *arguments)
        connection.send_packed_command((hiredis.pack_command(command),), check_health=False)
        return connection.read_response()
    except (redis.ConnectionError, NoScriptError):
        pass  # closed while idle, or scripts were flushed: the ordinary way mends both
    finally:
        if len(node.held) < node.most_held:
            node.held.append(connection)
        else:
            pool.release(connection)
    return _evaluate(node, script, arguments)
