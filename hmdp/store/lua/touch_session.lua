-- The one call of each request: read the session, check its deadline, renew its TTL.
-- Returns {id, nickName, icon, kind, ttl, newly active}; on a miss, why it ended, or nil.
local key, ended_key, now, renew_below = KEYS[1], KEYS[2], tonumber(ARGV[1]), tonumber(ARGV[2])
local id, nick_name, icon, deadline, idle, kind, seen_at =
  unpack(redis.pcall('HMGET', key, 'id', 'nickName', 'icon', 'dl', 't', 'k', 'ls'))

if not id or #id > 19 or not string.match(id, '^%d+$') then return redis.call('GET', ended_key) end
if not deadline then return {id, nick_name or '', icon or '', 'foreign', 0, 1} end

local ttl = math.min(tonumber(idle), deadline - now)
if ttl <= 0 then
  redis.call('DEL', key)
  return false
end
local left = renew_below < 1 and redis.call('TTL', key) or 0
if left > 0 and left >= idle * renew_below and left <= ttl then
  ttl = left
else
  redis.call('EXPIRE', key, ttl)
end

-- Activity is noted twice a minute at most. With pcall, sessions still work on a full Redis.
local newly_active = now - seen_at >= 30
if newly_active then redis.pcall('HSET', key, 'ls', now) end
return {id, nick_name or '', icon or '', kind or 'plain', ttl, newly_active and 1 or 0}
