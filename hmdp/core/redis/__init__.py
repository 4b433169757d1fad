"""Reaching Redis: connections, and one server, Sentinel or Cluster."""

from hmdp.core.redis.calls import Call, Script, command, now_ms
from hmdp.core.redis.connection import Repository, Store
from hmdp.core.redis.keys import Key

__all__ = ["Call", "Key", "Repository", "Script", "Store", "command", "now_ms"]
