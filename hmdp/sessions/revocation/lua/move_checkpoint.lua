-- Compare and set, so that a checkpoint which a failover has rolled back is not moved ahead.
local key, old, new, ttl = KEYS[1], ARGV[1], ARGV[2], ARGV[3]
if (redis.call('GET', key) or '') ~= old then return 0 end
redis.call('DEL', key) -- a full Redis allows the SET only after a write
redis.call('SET', key, new, 'EX', ttl)
return 1
