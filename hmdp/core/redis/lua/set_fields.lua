-- Shared by the scripts that write a hash: ARGV holds fields and values from `first` on.
-- One field at a time, because HSET takes no more before Redis 4, and our ACL refuses HMSET.
local function set_fields(key, first)
  for i = first, #ARGV, 2 do redis.call('HSET', key, ARGV[i], ARGV[i + 1]) end
end

