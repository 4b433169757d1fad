-- A receipt can arrive before the send returns. Each side sets its field, and reads the other's.
local key, field, value, ttl = KEYS[1], ARGV[1], ARGV[2], tonumber(ARGV[3])
-- If a gateway reuses an id, the new message must not inherit the old one's receipt.
if field == 'delivery' and redis.call('HEXISTS', key, field) == 1 then redis.call('DEL', key) end
redis.call('HSET', key, field, value)
if redis.call('TTL', key) < ttl then redis.call('EXPIRE', key, ttl) end
return redis.call('HMGET', key, 'delivery', 'delivered', 'failed')
