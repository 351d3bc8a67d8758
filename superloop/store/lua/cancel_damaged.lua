-- Ends a run whose record cannot be read, and so cannot be claimed. The record itself is left as it is.
-- ARGV: id
local id = ARGV[1]
local key = run_key(id)
redis.call('HSET', key, 'cancelled', 1)
redis.call('HINCRBY', key, 'token', 1)
redis.call('HDEL', key, 'stop', 'parked')
redis.call('HDEL', P .. 'folders', id)
local lane = redis.call('HGET', key, 'lane') or ''
for _, index in ipairs({'unfinished', 'worklist', 'leases', 'due', 'unsent', 'queued:' .. lane}) do
  redis.call('ZREM', P .. index, id)
end
update_batch(id, true, true)
update_family(id, true, true)
