-- A plain HSET would bring an ended session or a deleted record back, with no TTL.
if redis.call('EXISTS', KEYS[1]) == 1 then set_fields(KEYS[1], 1) end
