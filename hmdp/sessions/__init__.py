"""Sessions in Redis: the hash, each user's index, and the limits on devices."""
