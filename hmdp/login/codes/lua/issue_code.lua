-- Repeat the pending code, so that a late first message still works; or else store the new one.
local code_key, tries_key, known_tries_key, made_at_key = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local new_code, ttl, attempts = ARGV[1], ARGV[2], tonumber(ARGV[3])
local is_known, is_fixed = ARGV[4] == '1', ARGV[5] == '1'
local now, longest_life = tonumber(ARGV[6]), tonumber(ARGV[7]) -- 0 is no limit

local pending = redis.call('GET', code_key)
-- A dummy code, made for a phone with no account, is replaced. Wrong guesses at it still count.
local is_repeated = pending and not is_fixed and string.sub(pending, 1, 7) ~= 'unsent:'
if longest_life > 0 then -- one that would get too old is replaced too, as is one of unknown age
  local made_at = tonumber(redis.call('GET', made_at_key) or 0)
  is_repeated = is_repeated and now + ttl <= made_at + longest_life
  redis.call('SET', made_at_key, is_repeated and made_at or now, 'EX', ttl)
end
local code = is_repeated and pending or new_code
redis.call('SET', code_key, code, 'EX', ttl)

if not pending then
  redis.call('DEL', tries_key, known_tries_key)
elseif not is_known and tonumber(redis.call('GET', tries_key) or 0) >= attempts then
  redis.call('DEL', tries_key) -- strangers had used up their tries, so they get new ones
end
if is_known then redis.call('SET', known_tries_key, 0, 'NX', 'EX', ttl) end
if pending then
  redis.call('EXPIRE', tries_key, ttl)
  redis.call('EXPIRE', known_tries_key, ttl)
end
return code
