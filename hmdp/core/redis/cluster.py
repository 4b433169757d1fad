"""Send each key to the Cluster master that owns its slot.

redis-py's Cluster client rereads the slot map after every timeout, waiting for each silent node in
turn. In a network partition, that holds requests for tens of seconds.
"""

import random
from functools import cached_property
from itertools import count
from typing import Any

import redis
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot
from redis.exceptions import AskError, MovedError, TryAgainError

from hmdp.core.redis.topology import (
    Address,
    Lookup,
    Node,
    Topology,
    for_application,
    node_at,
    with_ssl_flag,
)


class Cluster(Topology):
    is_one_server = False

    def __init__(self, seeds: list[Address], options: dict[str, Any]) -> None:
        self._seeds = seeds
        self._options = options
        if parser := getattr(redis.cluster, "ClusterParser", None):
            self._options = options | {"parser_class": parser}  # or redis-py 5 would miss MOVED
        self._nodes = {seed: node_at(seed, self._options) for seed in seeds}
        self._owners: list[Address | None] = []
        self._last_error = ""
        self._lookup = Lookup(self._read_slot_map, interval=1)

    def application_client(self) -> Any:
        return self._application_client

    @cached_property
    def _application_client(self) -> redis.RedisCluster:
        """It connects when it is made, so that waits for the first use."""
        seeds = [redis.cluster.ClusterNode(*seed) for seed in self._seeds]
        options = with_ssl_flag(for_application(self._options))
        return redis.RedisCluster(startup_nodes=seeds, require_full_coverage=False, **options)

    def node_for(self, key: str) -> Node:
        slot = key_slot(key.encode(errors="replace"))
        owner = self._slot_map()[slot]
        if owner is None:
            raise redis.ConnectionError(f"no Cluster master owns slot {slot}")
        return self._node(owner)

    def masters(self) -> dict[str, Node]:
        owners = sorted(filter(None, set(self._slot_map())))
        return {f"{host}:{port}": self._node((host, port)) for host, port in owners}

    def shard_of(self, key: str) -> object:
        slot = key_slot(key.encode(errors="replace"))
        return self._owners[slot] if self._owners else slot

    def hash_tags(self) -> list[str]:
        owners, numbers = self._slot_map().copy(), count()
        masters, tags = len(set(owners) - {None}), dict[Address, str]()
        while len(tags) < masters:
            tag = str(next(numbers))
            if owner := owners[key_slot(tag.encode())]:
                tags.setdefault(owner, tag)
        return list(tags.values())

    def trip_breakers(self) -> None:
        # Trip all of them, or each frozen master would cost the waiting requests another timeout.
        for node in list(self._nodes.values()):
            node.breaker.trip()

    def reroute(self, reply: object) -> float | None:
        if isinstance(reply, MovedError) and (owner := self._owners[reply.slot_id]):
            self._owners[reply.slot_id] = (reply.host or owner[0], reply.port)
            return 0
        if isinstance(reply, AskError | TryAgainError):
            return 0.05  # wait for the slot's move to end, as a script needs all its keys together
        return None

    def _node(self, address: Address) -> Node:
        node = self._nodes.get(address)
        return node or self._nodes.setdefault(address, node_at(address, self._options))

    def _slot_map(self) -> list[Address | None]:
        self._lookup.run_if_due(wait_for_others=not self._owners)
        if not self._owners:
            raise redis.ConnectionError(f"no Cluster node has a slot map: {self._last_error}")
        return self._owners

    def _read_slot_map(self) -> None:
        """Ask the masters first, in random order, since one that is cut off has a stale map."""
        masters = set(self._owners)
        for address in sorted(self._nodes, key=lambda a: (a not in masters, random.random())):
            if ranges := self._ask(self._node(address)):
                self._adopt(ranges, asked_host=address[0])
                return

    def _ask(self, node: Node) -> Any:
        try:
            return node.breaker.admits() and node.client.execute_command("CLUSTER", "SLOTS")
        except redis.RedisError as error:
            self._last_error = str(error)
            if isinstance(error, redis.TimeoutError):
                self.trip_breakers()
            return None

    def _adopt(self, ranges: Any, asked_host: str) -> None:
        owners: list[Address | None] = [None] * REDIS_CLUSTER_HASH_SLOTS
        members = set(self._seeds)
        for first, last, *servers in ranges:
            master, *replicas = ((host or asked_host, port) for host, port, *_ in servers)
            owners[first : last + 1] = [master] * (last + 1 - first)
            members.update((master, *replicas))
        self._nodes = {address: self._node(address) for address in members}
        self._owners = owners
