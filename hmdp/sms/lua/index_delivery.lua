-- Add the newest, and return those that no longer fit, so that their records go too.
local key, id, now, ttl, most = KEYS[1], ARGV[1], tonumber(ARGV[2]), ARGV[3], tonumber(ARGV[4])
local top = redis.call('ZRANGE', key, -1, -1, 'WITHSCORES')[2]
redis.call('ZADD', key, math.max(now, (top or 0) + 1), id)
redis.call('EXPIRE', key, ttl)
local dropped = redis.call('ZRANGE', key, 0, -most - 1)
for _, old in ipairs(dropped) do redis.call('ZREM', key, old) end
return dropped
