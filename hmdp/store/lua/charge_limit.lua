-- Returns {charged, whether this use is the one that reaches 80% of a window}.
local key, windows, now = KEYS[1], ARGV[1], ARGV[2]
if wait_ms(key, windows, now) > 0 then return {0, 0} end
record_use(key, windows, now)

for allowed, seconds in string.gmatch(windows, '(%d+)/(%d+)') do
  local mark = math.ceil(allowed * 4 / 5)
  if leaves_in(key, mark, seconds, now) > 0 and leaves_in(key, mark + 1, seconds, now) <= 0 then
    return {1, 1}
  end
end
return {1, 0}
