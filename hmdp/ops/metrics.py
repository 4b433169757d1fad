"""What /metrics shows: the workers' counters, and figures read from Redis at each scrape."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from hmdp.core.errors import Unavailable
from hmdp.core.services import Services
from hmdp.ops import redis_health as health
from hmdp.sessions.stats import Stats

# Our name, its kind, and the server's name for it.
_REDIS_FIGURES = (
    ("memory_used_bytes", GaugeMetricFamily, "used_memory"),
    ("memory_max_bytes", GaugeMetricFamily, "maxmemory"),
    ("connections", GaugeMetricFamily, "connected_clients"),
    ("connections_max", GaugeMetricFamily, "maxclients"),
    ("keys", GaugeMetricFamily, "keys"),
    ("expired_keys", CounterMetricFamily, "expired_keys"),
    ("evicted_keys", CounterMetricFamily, "evicted_keys"),
    ("slow_commands", CounterMetricFamily, "slow_commands"),
)


class Collectors(list[Callable[[], Iterable[Metric]]]):
    """Each gives an add-on's figures at a scrape."""


@dataclass
class Scrape(Collector):
    services: Services

    def collect(self) -> Iterable[Metric]:
        yield from self.services.metrics.of_all_workers().collect()
        for collect in self.services[Collectors]:
            yield from collect()
        from_redis = []
        with suppress(Unavailable):
            from_redis = list(self._from_redis())
        yield GaugeMetricFamily("hmdp_redis_up", "Whether every master answers", bool(from_redis))
        yield from from_redis

    def _from_redis(self) -> Iterator[Metric]:
        online = self.services[Stats].online_users()
        yield GaugeMetricFamily("hmdp_online_users", "Active in the last five minutes", online)
        with self.services.store.masters() as masters:
            by_node = {name: health.figures_of(master) for name, master in masters.items()}
        for name, kind, source in _REDIS_FIGURES:
            family = kind(f"hmdp_redis_{name}", f"Redis's {source}", labels=["node"])
            for node, figures in by_node.items():
                if source in figures:
                    family.add_metric([node], figures[source])
            yield family
