"""Counters for /metrics. Every label takes values from a small fixed set."""

import os

from prometheus_client import CollectorRegistry, Counter, Histogram
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

SHARED_DIRECTORY = "PROMETHEUS_MULTIPROC_DIR"


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self.requests = Histogram(
            "hmdp_request_duration_seconds",
            "Requests, and the time until their answer starts",
            ["route", "method", "status"],
            buckets=(0.001, 0.005, 0.025, 0.1, 0.5, 1, 2),
            registry=self._registry,
        )
        self.sends = self._counter("sms_sends", "Messages offered", "provider", "outcome")
        self.logins = self._counter("logins", "Attempts to log in", "method", "outcome")
        self.refusals = self._counter("limit_refusals", "Requests that a limit refused", "limit")
        self.redis_errors = self._counter("redis_errors", "Redis calls that failed", "kind")

    def _counter(self, name: str, description: str, *labels: str) -> Counter:
        return Counter(f"hmdp_{name}", description, labels, registry=self._registry)

    def of_all_workers(self) -> Collector:
        if SHARED_DIRECTORY in os.environ:
            return MultiProcessCollector(None)
        return self._registry
