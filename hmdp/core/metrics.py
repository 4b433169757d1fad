"""Counters for /metrics. Every label takes values from a small fixed set."""

import os
from collections.abc import Iterable
from itertools import product

from prometheus_client import CollectorRegistry, Counter, Histogram
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

SHARED_DIRECTORY = "PROMETHEUS_MULTIPROC_DIR"
_LOGIN_OUTCOMES = ("ok", "wrong_code", "wrong_password", "rate_limited", "banned", "unavailable")


def start_at_zero(metric: Counter | Histogram, *values_of_each_label: Iterable[str]) -> None:
    """Create each series now. Prometheus sees no increase in one that first appears at 1."""
    for labels in product(*values_of_each_label):
        metric.labels(*labels)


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
        self.receipts = self._counter("sms_receipts", "Receipts taken", "provider", "outcome")
        self.logins = self._counter("logins", "Attempts to log in", "method", "outcome")
        self.refusals = self._counter("limit_refusals", "Requests that a limit refused", "limit")
        self.redis_errors = self._counter("redis_errors", "Redis calls that failed", "kind")
        start_at_zero(self.logins, ("code", "password"), _LOGIN_OUTCOMES)
        start_at_zero(self.refusals, ("busy", "blocked"))

    def _counter(self, name: str, description: str, *labels: str) -> Counter:
        return Counter(f"hmdp_{name}", description, labels, registry=self._registry)

    def of_all_workers(self) -> Collector:
        if SHARED_DIRECTORY in os.environ:
            return MultiProcessCollector(None)
        return self._registry
