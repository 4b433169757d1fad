-- ARGV: our idle timeout, the lifetime, then fields and values. Only a use renews the session.
local key, idle, lifetime = KEYS[1], tonumber(ARGV[1]), tonumber(ARGV[2])
if redis.call('EXISTS', key) == 0 or redis.call('HEXISTS', key, 'dl') == 1 then return end

-- A longer timeout from the Java backend is kept, so that adoption logs nobody out.
local left = redis.call('TTL', key)
idle = math.max(idle, left)
if left < 0 or left > lifetime then redis.call('EXPIRE', key, math.min(idle, lifetime)) end
redis.call('HSET', key, 't', idle)
set_fields(key, 3)
