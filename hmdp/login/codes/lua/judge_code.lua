-- The keys after the third are limits. The first of them that has room pays for a wrong guess.
-- Returns {outcome, guesses left}. A right guess adds what it takes to put the code back: the
-- milliseconds that it had left, and its two counts of wrong guesses.
local code_key, tries_key, known_tries_key = KEYS[1], KEYS[2], KEYS[3]
local guess, attempts, ttl, windows, now = ARGV[1], tonumber(ARGV[2]), ARGV[3], ARGV[4], ARGV[5]
local is_known = ARGV[6] == '1'

local limit_key
for i = #KEYS, 4, -1 do
  if wait_ms(KEYS[i], windows, now) == 0 then limit_key = KEYS[i] end
end
if not limit_key then return {'limited'} end
local code = redis.call('GET', code_key)
if not code then return {'none_pending'} end

-- A code that a known device asked for has tries of its own, which strangers cannot use up.
local is_kept = redis.call('EXISTS', known_tries_key) == 1
local counter = is_kept and is_known and known_tries_key or tries_key
if is_kept and tonumber(redis.call('GET', counter) or 0) >= attempts then return {'none_pending'} end

-- Count before comparing: on a full Redis this write fails, and the guess is not judged.
local tries = redis.call('INCR', counter)
local remaining = redis.call('PTTL', code_key)
if remaining <= 0 then remaining = ttl * 1000 end
redis.call('PEXPIRE', counter, remaining)

if guess == code then
  redis.call('SET', counter, tries - 1)
  local wrong, known_wrong = redis.call('GET', tries_key), redis.call('GET', known_tries_key)
  redis.call('DEL', code_key, tries_key, known_tries_key)
  return {'right', 0, remaining, tonumber(wrong or 0), tonumber(known_wrong or -1)}
end
record_use(limit_key, windows, now)
if tries >= attempts and (is_known or not is_kept) then
  redis.call('DEL', code_key, tries_key, known_tries_key)
end
local left, most = 0, math.max(0, attempts - tries)
for i = 4, #KEYS do left = left + uses_left(KEYS[i], windows, now, most) end
return {'wrong', math.min(left, most)}
