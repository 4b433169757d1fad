-- Count a code as unused, unless too many are and its sender has proved nothing. In one step, so
-- that a burst cannot slip through together. Returns whether it was counted.
local unused_key, used_key = KEYS[1], KEYS[2]
local id, now, window, most, is_solved = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4]), ARGV[5] == '1'
local unused = redis.call('ZCOUNT', unused_key, now - window + 1, '+inf')
local used = redis.call('ZCOUNT', used_key, now - window + 1, '+inf')
if not is_solved and unused > most and unused > used then return 0 end

redis.call('ZADD', unused_key, now, id)
redis.call('ZREMRANGEBYSCORE', unused_key, '-inf', now - window)
redis.call('EXPIRE', unused_key, window)
return 1
