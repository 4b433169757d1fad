-- Never lower the value, or a login that raced a revoke-all would make old devices known again.
local key, cutoff, ttl = KEYS[1], ARGV[1], ARGV[2]
if tonumber(redis.call('GET', key) or 0) > tonumber(cutoff) then return end
redis.call('DEL', key) -- a full Redis allows the SET only after a write
redis.call('SET', key, cutoff, 'EX', ttl)
