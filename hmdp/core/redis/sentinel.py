"""Follow the master that the Sentinels name, for as long as it says that it is one.

redis-py asks only when it connects, so it would go on using a demoted master that stays up.
"""

from collections import Counter
from typing import Any

import redis
from redis.exceptions import NoPermissionError
from redis.sentinel import MasterNotFoundError, SentinelConnectionPool

from hmdp.core.redis.topology import (
    Address,
    Lookup,
    Node,
    Topology,
    for_application,
    node_at,
    with_ssl_flag,
)


class Sentinel(Topology):
    def __init__(self, sentinels: list[Node], service: str, options: dict[str, Any]) -> None:
        self._sentinels = sentinels
        self._service = service
        self._options = options
        self._nodes: dict[Address, Node] = {}  # the servers that are named as the master
        self._master: Node | None = None
        self._replicas: set[Node] = set()  # those that last said that they are replicas
        self._forbidding: set[Node] = set()  # servers whose ACL refuses our optional check
        self._last_error = ""
        self._lookup = Lookup(self._follow_master, interval=0.25)
        self._pool = SentinelConnectionPool(
            service, self, **with_ssl_flag(for_application(options))
        )
        self._application_client = redis.Redis(connection_pool=self._pool)

    def application_client(self) -> Any:
        self._pool.get_master_address()  # closes the idle connections to a former master
        return self._application_client

    def discover_master(self, _service: str) -> Address:
        """Tell redis-py's pool where the master is, even if it is too slow for our timeout."""
        self._lookup.run_if_due(wait_for_others=self._master is None)
        named = {at: node for at, node in self._nodes.items() if node not in self._replicas}
        if not named:
            raise MasterNotFoundError(f"found no master through the Sentinels: {self._last_error}")
        return max(named, key=lambda address: named[address] is self._master)

    def node_for(self, key: str) -> Node:
        self._lookup.run_if_due(wait_for_others=self._master is None)
        if (master := self._master) is None:
            raise redis.ConnectionError(
                f"found no master through the Sentinels: {self._last_error}"
            )
        return master

    def trip_breakers(self) -> None:
        if master := self._master:
            master.breaker.trip()

    def _follow_master(self) -> None:
        # When no Sentinel answers, the last known master stays in use.
        if named := self._candidates():
            self._nodes = {a: self._nodes.get(a) or node_at(a, self._options) for a in named}
        for node in self._nodes.values():
            if self._is_master(node):
                self._master = node
                return
        self._master = None

    def _candidates(self) -> list[Address]:
        """Return the newest epoch's masters, most votes first. A cut-off Sentinel is stale."""
        votes = Counter(filter(None, map(self._ask, self._sentinels)))
        latest = max((epoch for epoch, _ in votes), default=0)
        return [address for (epoch, address), _ in votes.most_common() if epoch == latest]

    def _ask(self, sentinel: Node) -> tuple[int, Address] | None:
        if not sentinel.breaker.admits():
            return None
        try:
            epoch = self._epoch(sentinel)
            # This names a promoted replica a second or two sooner than SENTINEL MASTER does.
            named = sentinel.client.execute_command(
                "SENTINEL", "GET-MASTER-ADDR-BY-NAME", self._service
            )
        except redis.RedisError as error:
            self._record_error(error, sentinel)
            return None
        if not named:
            self._last_error = "no such service"
            return None
        return epoch, (named[0], int(named[1]))

    def _epoch(self, sentinel: Node) -> int:
        if sentinel not in self._forbidding:
            try:
                return int(sentinel.client.sentinel_master(self._service)["config-epoch"])
            except NoPermissionError:
                self._forbidding.add(sentinel)
            except redis.ResponseError:
                pass  # a proxy that stands in for a Sentinel may lack the command
        return 0

    def _is_master(self, node: Node) -> bool:
        """Ask the server with INFO, because the released ACL does not allow ROLE."""
        if node in self._forbidding:
            return True
        try:
            if node.breaker.is_tripped:
                return node is self._master  # its breaker refuses calls until it answers again
            if node.client.info("replication")["role"] == "master":
                self._replicas.discard(node)
                return True
            self._replicas = {node} | self._replicas.intersection(self._nodes.values())
            self._last_error = "the server that they name is a replica"
        except NoPermissionError:
            self._forbidding.add(node)
            return True
        except redis.RedisError as error:
            self._record_error(error, node)
        return False

    def _record_error(self, error: redis.RedisError, node: Node) -> None:
        self._last_error = str(error)
        if isinstance(error, redis.TimeoutError):
            node.breaker.trip()
