"""Which server holds a key. `sentinel.py` and `cluster.py` answer that for more than one."""

import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import Any

import redis

from hmdp.core.background import after_fork
from hmdp.core.concurrency import CircuitBreaker

Address = tuple[str, int]
_ONLY_OURS = (
    "encoding_errors",
    "max_connections",
    "socket_connect_timeout",
    "socket_timeout",
    "timeout",
)


class Node:
    def __init__(self, client: Any, timeout: float, most_held: int = 0) -> None:
        self.client = client
        # Probe with EVAL, because a server that has paused writes for a failover answers PING.
        self.breaker = CircuitBreaker(partial(client.eval, "return 1", 0), grace=timeout / 4)
        # Idle connections are held here, because returning one to redis-py's pool costs more than a
        # call does.
        self.held: deque[redis.Connection] = deque()
        self.most_held = most_held
        after_fork(self, lambda node: node.held.clear())


def pooled_node(options: dict[str, Any]) -> Node:
    timeout = options["socket_timeout"]
    pool = redis.BlockingConnectionPool(**{"timeout": timeout} | options)
    pool.connection_class(**pool.connection_kwargs)  # checks the options, without connecting
    return Node(redis.Redis(connection_pool=pool), timeout, pool.max_connections // 2)


def node_at(address: Address, options: dict[str, Any]) -> Node:
    return pooled_node(options | {"host": address[0], "port": address[1]})


def for_application(options: dict[str, Any]) -> dict[str, Any]:
    """Return our connections' options without our timeouts and limits, for `get_redis`."""
    return {name: value for name, value in options.items() if name not in _ONLY_OURS}


def with_ssl_flag(options: dict[str, Any]) -> dict[str, Any]:
    """Ask for TLS as redis-py's Sentinel and Cluster clients expect it."""
    others = {name: value for name, value in options.items() if name != "connection_class"}
    return others | {"ssl": "connection_class" in options}


class Topology(ABC):
    is_one_server = True

    @abstractmethod
    def application_client(self) -> Any:
        """Return a redis-py client that shares no connection and no breaker with ours."""

    @abstractmethod
    def node_for(self, key: str) -> Node: ...

    @abstractmethod
    def trip_breakers(self) -> None:
        """After a timeout, trip the circuit breaker of every server that may be frozen."""

    def masters(self) -> dict[str, Node]:
        return {"redis": self.node_for("")}

    def shard_of(self, key: str) -> object:
        """Return a value that is equal for keys on the same server. It asks no server."""
        return None

    def hash_tags(self) -> list[str]:
        return ["0"]

    def reroute(self, reply: object) -> float | None:
        """If the reply says that the key has moved, return the seconds to wait before a retry."""
        return None


class Standalone(Topology):
    def __init__(self, node: Node, application_client: redis.Redis) -> None:
        self._node = node
        self._application_client = application_client

    def application_client(self) -> Any:
        return self._application_client

    def node_for(self, key: str) -> Node:
        return self._node

    def trip_breakers(self) -> None:
        self._node.breaker.trip()


class Lookup:
    """Calls `ask` to find the masters, on one thread at a time and at most once per `interval`."""

    def __init__(self, ask: Callable[[], None], interval: float) -> None:
        self._ask = ask
        self._interval = interval
        self._due_at = 0.0
        self._new_lock()
        after_fork(self, Lookup._new_lock)

    def _new_lock(self) -> None:
        self._asking = threading.Lock()

    def run_if_due(self, wait_for_others: bool) -> None:
        if monotonic() >= self._due_at and self._asking.acquire(blocking=wait_for_others):
            try:
                if monotonic() >= self._due_at:
                    self._ask()
                    self._due_at = monotonic() + self._interval
            finally:
                self._asking.release()
