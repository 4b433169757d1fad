"""Reaching Redis: connections, and one server, Sentinel or Cluster."""
