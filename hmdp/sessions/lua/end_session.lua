local key, ended_key, reason, ttl = KEYS[1], KEYS[2], ARGV[1], ARGV[2]
-- Delete first, because a full Redis allows writes in a script that has written already.
if redis.call('DEL', key) == 0 then return 0 end
if reason == '' then redis.call('DEL', ended_key) else redis.call('SET', ended_key, reason, 'EX', ttl) end
return 1
