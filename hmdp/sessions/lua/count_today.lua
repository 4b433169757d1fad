local key, event, ttl = KEYS[1], ARGV[1], ARGV[2]
redis.call('HINCRBY', key, event, 1)
redis.call('EXPIRE', key, ttl)
