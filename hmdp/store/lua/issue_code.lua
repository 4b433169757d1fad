-- Repeat the pending code, so that a late first message still works; or else store the new one.
local code_key, tries_key, new_code, ttl = KEYS[1], KEYS[2], ARGV[1], ARGV[2]
local pending = redis.call('GET', code_key)
-- One that was never meant to be sent is replaced. The wrong guesses at it still count.
local code = pending and string.sub(pending, 1, 7) ~= 'unsent:' and pending or new_code
redis.call('SET', code_key, code, 'EX', ttl)
if pending then
  redis.call('EXPIRE', tries_key, ttl)
else
  redis.call('DEL', tries_key)
end
return code
