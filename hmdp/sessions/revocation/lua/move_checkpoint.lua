-- Only from the value that was read: a mark that has gone back since must not jump ahead.
local key, old, new, ttl = KEYS[1], ARGV[1], ARGV[2], ARGV[3]
if (redis.call('GET', key) or '') ~= old then return 0 end
redis.call('DEL', key) -- a full Redis lets a script go on once it has written
redis.call('SET', key, new, 'EX', ttl)
return 1
