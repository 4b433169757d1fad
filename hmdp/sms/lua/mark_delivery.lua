-- Set a field once, in a record that still exists. Returns 1 only to the call that set it.
local key, field, value = KEYS[1], ARGV[1], ARGV[2]
if redis.call('EXISTS', key) == 0 or redis.call('HEXISTS', key, field) == 1 then return 0 end
return redis.call('HSET', key, field, value)
