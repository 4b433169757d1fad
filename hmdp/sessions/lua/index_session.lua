local index, key, ttl, now, score = KEYS[1], ARGV[1], tonumber(ARGV[2]), ARGV[3], ARGV[4]
if score == '' then
  -- Above all the others even when clocks differ, so that every login agrees on the newest.
  local top = redis.call('ZRANGE', index, -1, -1, 'WITHSCORES')[2]
  score = math.max(tonumber(now), (top or 0) + 1)
end
redis.call('ZADD', index, 'NX', score, key)
if redis.call('TTL', index) < ttl then redis.call('EXPIRE', index, ttl) end
return redis.call('ZCOUNT', index, '-inf', '+inf')
