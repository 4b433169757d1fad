-- `open` is the part of the windows that this caller may use. Others' uses count against it too.
-- Returns 'refused', 'spent', or 'kept' if there is room, but only among the last `keep` uses.
-- With `warns`, the use that reaches 80% of a window returns 'nearly_all_spent'.
local key, open, now, windows = KEYS[1], ARGV[1], ARGV[2], ARGV[3]
local keep, warns = tonumber(ARGV[4]), ARGV[5] == '1'
if wait_ms(key, open, now, keep) > 0 then
  return wait_ms(key, open, now) > 0 and 'refused' or 'kept'
end
record_use(key, windows, now)
for allowed, seconds in string.gmatch(warns and open or '', '(%d+)/(%d+)') do
  local mark = math.ceil(allowed * 4 / 5)
  if leaves_in(key, mark, seconds, now) > 0 and leaves_in(key, mark + 1, seconds, now) <= 0 then
    return 'nearly_all_spent'
  end
end
return 'spent'
