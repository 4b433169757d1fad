-- Repeat the pending code, so that a late first message still works; or else store the new one.
local code_key, tries_key, new_code, ttl = KEYS[1], KEYS[2], ARGV[1], ARGV[2]
local pending = redis.call('GET', code_key)
redis.call('SET', code_key, pending or new_code, 'EX', ttl)
if pending then
  redis.call('EXPIRE', tries_key, ttl)
else
  redis.call('DEL', tries_key)
end
return pending or new_code
