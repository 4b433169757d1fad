"""Benchmarks. Each starts its own servers on loopback. See docs/performance.md."""
