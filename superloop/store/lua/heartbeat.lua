-- Notes that a service is alive, if one is named, and lists those that are.
-- ARGV: optionally a service, and for how many seconds it counts as alive
-- Returns the services.
local key = P .. 'services'
if ARGV[1] then
  redis.call('ZADD', key, now + ARGV[2], ARGV[1])
  redis.call('SET', P .. 'clock', now)
  redis.call('ZREMRANGEBYSCORE', key, 0, now)
end
return redis.call('ZRANGEBYSCORE', key, now, '+inf')
