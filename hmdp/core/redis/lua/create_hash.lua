-- ARGV: the TTL, then fields and values.
set_fields(KEYS[1], 2)
redis.call('EXPIRE', KEYS[1], ARGV[1])
