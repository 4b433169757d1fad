-- Put a used code back as it was, unless a newer one has been sent.
local code_key, tries_key, known_tries_key = KEYS[1], KEYS[2], KEYS[3]
local code, remaining, tries, known_tries = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
if redis.call('SET', code_key, code, 'NX', 'PX', remaining) then
  redis.call('SET', tries_key, tries, 'PX', remaining)
  if known_tries ~= '-1' then redis.call('SET', known_tries_key, known_tries, 'PX', remaining) end
end
