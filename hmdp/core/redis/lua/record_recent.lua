local key, member, now, window = KEYS[1], ARGV[1], ARGV[2], ARGV[3]
redis.call('ZADD', key, now, member)
redis.call('ZREMRANGEBYSCORE', key, '-inf', now - window)
redis.call('EXPIRE', key, window)
