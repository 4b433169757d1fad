local key, user_id, now, window = KEYS[1], ARGV[1], ARGV[2], ARGV[3]
redis.call('ZADD', key, now, user_id)
redis.call('ZREMRANGEBYSCORE', key, '-inf', now - window)
redis.call('EXPIRE', key, window)
