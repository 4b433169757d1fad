-- Only ever forward, so that a login which a sweep overtook cannot bring old devices back.
local key, swept_at, ttl = KEYS[1], ARGV[1], ARGV[2]
if tonumber(redis.call('GET', key) or 0) > tonumber(swept_at) then return end
redis.call('DEL', key) -- a full Redis lets a script go on once it has written
redis.call('SET', key, swept_at, 'EX', ttl)
