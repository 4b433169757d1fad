local key, ended_key, reason, ttl = KEYS[1], KEYS[2], ARGV[1], ARGV[2]
-- Delete first: a full Redis lets a script go on once it has written.
local existed = redis.call('DEL', key)
if existed == 1 and reason ~= '' then redis.call('SET', ended_key, reason, 'EX', ttl) end
return existed
