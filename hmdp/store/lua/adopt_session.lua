-- ARGV: our idle timeout, the lifetime, then fields and values.
local key, idle, lifetime = KEYS[1], tonumber(ARGV[1]), tonumber(ARGV[2])
if redis.call('EXISTS', key) == 0 or redis.call('HEXISTS', key, 'dl') == 1 then return end

-- A longer timeout from the Java backend is kept, so that adoption logs nobody out.
idle = math.max(idle, redis.call('TTL', key))
redis.call('EXPIRE', key, math.min(idle, lifetime))
redis.call('HSET', key, 't', idle)
set_fields(key, 3)
