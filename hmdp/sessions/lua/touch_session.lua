-- The one call of each request: read the session, check its deadline, renew its TTL.
-- Returns the fields of a SessionUser. On a miss it returns why the session ended, or nil.
local key, ended_key, now, renew_below = KEYS[1], KEYS[2], tonumber(ARGV[1]), tonumber(ARGV[2])
local only_looks = ARGV[3] -- for /auth/status, which renews nothing
local id, nick_name, icon, deadline, idle, kind, seen_at, revoke_all_seen, login_at, roles, factor =
  unpack(redis.pcall('HMGET', key,
    'id', 'nickName', 'icon', 'dl', 't', 'k', 'ls', 'sw', 'at', 'rl', 'af'))

if not id or #id > 19 or not string.match(id, '^%d+$') then
  -- A write that changes nothing, so that a lagging replica fails instead of reporting a miss.
  if redis.call('EXISTS', key) == 0 then redis.call('DEL', key) end
  return redis.call('GET', ended_key)
end
if not deadline then return {id, nick_name or '', icon or '', 'foreign'} end

local ttl = math.min(tonumber(idle), deadline - now)
if ttl <= 0 then
  redis.call('DEL', key)
  return 'lifetime'
end
local left = renew_below < 1 and redis.call('TTL', key) or 0
if only_looks or (left > 0 and left >= idle * renew_below and left <= ttl) then
  ttl = left
else
  redis.call('EXPIRE', key, ttl)
end

-- Twice a minute, the caller confirms the session and records its activity.
local is_due = now - seen_at >= 30
revoke_all_seen = tonumber(revoke_all_seen or (login_at or 0) - 1)
local due, passed = is_due and 1 or 0, factor == '1' and 1 or 0
local user = {id, nick_name or '', icon or '', kind or 'plain', ttl, revoke_all_seen, due}
-- Most sessions have neither, and a shorter reply is quicker.
if (roles or '') ~= '' or passed == 1 then user[8], user[9] = roles or '', passed end
return user
