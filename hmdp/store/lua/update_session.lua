-- A plain HSET would bring an ended session back, with no TTL.
if redis.call('EXISTS', KEYS[1]) == 1 then set_fields(KEYS[1], 1) end
