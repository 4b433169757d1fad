-- An expired hash leaves no trace, so store in advance why it will expire.
local key, ended_key, now, kept_for = KEYS[1], KEYS[2], ARGV[1], ARGV[2]
local idle, deadline = unpack(redis.call('HMGET', key, 't', 'dl'))
if not deadline then return end

local left = math.max(0, math.min(tonumber(idle), deadline - now))
redis.call('SET', ended_key, left < deadline - now and 'idle' or 'lifetime', 'EX', left + kept_for)
