"""Follow the master that the Sentinels name.

redis-py asks only when it connects, so it would go on using a demoted master that stays up.
"""

from operator import itemgetter
from typing import Any

import redis

from hmdp.store.transport.topology import Address, Lookup, Node, Topology, node_at


class Sentinel(Topology):
    def __init__(self, sentinels: list[Node], service: str, options: dict[str, Any]) -> None:
        self._sentinels = sentinels
        self._service = service
        self._options = options
        self._address: Address | None = None
        self._node: Node | None = None
        self._last_error = ""
        self._lookup = Lookup(self._follow_master, interval=0.25)

    def node_for(self, key: str) -> Node:
        self._lookup.run_if_due(wait_for_others=self._node is None)
        if self._node is None:
            raise redis.ConnectionError(f"no Sentinel names a master: {self._last_error}")
        return self._node

    def suspect(self) -> None:
        if self._node:
            self._node.breaker.trip()

    def _follow_master(self) -> None:
        # The highest epoch wins: a Sentinel that is cut off still names the old master. When none
        # answers, the last known master stays in use.
        answers = filter(None, map(self._ask, self._sentinels))
        _, address = max(answers, key=itemgetter(0), default=(0, self._address))
        if address and address != self._address:
            self._node = node_at(address, self._options)
            self._address = address

    def _ask(self, sentinel: Node) -> tuple[int, Address] | None:
        if not sentinel.breaker.admits():
            return None
        try:
            epoch = int(sentinel.client.sentinel_master(self._service)["config-epoch"])
            # This names a promoted replica a second or two sooner than SENTINEL MASTER does.
            host, port = sentinel.client.execute_command(
                "SENTINEL", "GET-MASTER-ADDR-BY-NAME", self._service
            )
        except redis.RedisError as error:
            self._last_error = str(error)
            if isinstance(error, redis.TimeoutError):
                sentinel.breaker.trip()
            return None
        return epoch, (host, int(port))
