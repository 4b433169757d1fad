-- A receipt can overtake the provider's reply. Each side leaves its field, and sees the other's.
local key, field, value, ttl = KEYS[1], ARGV[1], ARGV[2], tonumber(ARGV[3])
redis.call('HSET', key, field, value)
if redis.call('TTL', key) < ttl then redis.call('EXPIRE', key, ttl) end
return redis.call('HMGET', key, 'delivery', 'delivered', 'failed')
