-- Put a used code back as it was, unless a newer one has been sent.
local code_key, tries_key, code, tries, remaining = KEYS[1], KEYS[2], ARGV[1], ARGV[2], ARGV[3]
if redis.call('SET', code_key, code, 'NX', 'PX', remaining) then
  redis.call('SET', tries_key, tries, 'PX', remaining)
end
