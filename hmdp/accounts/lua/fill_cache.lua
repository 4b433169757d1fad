-- Replace our own lease with the value. With no value, just give the lease up.
local key, lease, value, ttl = KEYS[1], ARGV[1], ARGV[2], ARGV[3]
if redis.call('GET', key) ~= lease then return end
if value == '' then
  redis.call('DEL', key)
else
  redis.call('SET', key, value, 'EX', ttl)
end
