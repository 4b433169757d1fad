-- Returns {outcome, guesses left, wrong guesses at this code, milliseconds that the code had left}.
local code_key, tries_key, limit_key = KEYS[1], KEYS[2], KEYS[3]
local guess, attempts, ttl, windows, now = ARGV[1], tonumber(ARGV[2]), ARGV[3], ARGV[4], ARGV[5]

if wait_ms(limit_key, windows, now) > 0 then return {'limited'} end
local code = redis.call('GET', code_key)
if not code then return {'none_pending'} end

-- Count before comparing: on a full Redis this write fails, and the guess is not judged.
local tries = redis.call('INCR', tries_key)
local remaining = redis.call('PTTL', code_key)
if remaining <= 0 then remaining = ttl * 1000 end
redis.call('PEXPIRE', tries_key, remaining)

if guess == code then
  redis.call('DEL', code_key, tries_key)
  return {'right', 0, tries - 1, remaining}
end
record_use(limit_key, windows, now)
if tries >= attempts then redis.call('DEL', code_key, tries_key) end
return {'wrong', uses_left(limit_key, windows, now, math.max(0, attempts - tries))}
