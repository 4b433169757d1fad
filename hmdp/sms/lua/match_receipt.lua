-- A receipt can overtake the provider's reply. Each side leaves its field, and sees the other's.
local key, field, value, ttl = KEYS[1], ARGV[1], ARGV[2], tonumber(ARGV[3])
-- A gateway that gives an id out twice must not pass one message's fate on to the next.
if field == 'delivery' and redis.call('HEXISTS', key, field) == 1 then redis.call('DEL', key) end
redis.call('HSET', key, field, value)
if redis.call('TTL', key) < ttl then redis.call('EXPIRE', key, ttl) end
return redis.call('HMGET', key, 'delivery', 'delivered', 'failed')
