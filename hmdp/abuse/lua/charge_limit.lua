-- `open` is the part of the windows that this caller may use. Others' uses count against it too.
-- Returns {charged, whether this use is the one that reaches 80% of a window}.
local key, open, now, windows = KEYS[1], ARGV[1], ARGV[2], ARGV[3]
if wait_ms(key, open, now) > 0 then return {0, 0} end
record_use(key, windows, now)

for allowed, seconds in string.gmatch(open, '(%d+)/(%d+)') do
  local mark = math.ceil(allowed * 4 / 5)
  if leaves_in(key, mark, seconds, now) > 0 and leaves_in(key, mark + 1, seconds, now) <= 0 then
    return {1, 1}
  end
end
return {1, 0}
