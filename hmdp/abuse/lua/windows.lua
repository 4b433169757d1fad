-- Shared by the scripts that use a limit. `windows` looks like "5/3600 10/86400": uses/seconds.

-- Milliseconds until the n-th latest use leaves a window; zero or less once it has left.
local function leaves_in(key, n, seconds, now)
  local used_at = redis.call('LINDEX', key, n - 1)
  return used_at and used_at + seconds * 1000 - now or 0
end

-- Milliseconds until there is room for one use, with `keep` more left over.
local function wait_ms(key, windows, now, keep)
  local wait = 0
  for allowed, seconds in string.gmatch(windows, '(%d+)/(%d+)') do
    local n = allowed - (keep or 0)
    wait = math.max(wait, n <= 0 and seconds * 1000 or leaves_in(key, n, seconds, now))
  end
  return wait
end

local function uses_left(key, windows, now, most)
  for allowed, seconds in string.gmatch(windows, '(%d+)/(%d+)') do
    most = math.min(most, tonumber(allowed))
    while most > 0 and leaves_in(key, allowed - most + 1, seconds, now) > 0 do most = most - 1 end
  end
  return most
end

local function record_use(key, windows, now)
  local most, longest = 0, 0
  for allowed, seconds in string.gmatch(windows, '(%d+)/(%d+)') do
    most, longest = math.max(most, tonumber(allowed)), math.max(longest, tonumber(seconds))
  end
  if most == 0 then return end
  if redis.call('LPUSH', key, now) > most then redis.call('LTRIM', key, 0, most - 1) end
  redis.call('EXPIRE', key, longest)
end

