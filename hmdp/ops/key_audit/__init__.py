"""The key audit: a report on every key in Redis. See docs/redis-keys.md."""
