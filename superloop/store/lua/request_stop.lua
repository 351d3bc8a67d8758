-- Asks a run's present or next worker to pause or cancel it. A cancel is never weakened to a pause.
-- ARGV: id, 'pause' | 'cancel'
local id, stop = unpack(ARGV)
local key = run_key(id)
if not redis.call('ZSCORE', P .. 'unfinished', id) then return end

if redis.call('HGET', key, 'stop') ~= 'cancel' then redis.call('HSET', key, 'stop', stop) end
local queued = redis.call('ZSCORE', P .. 'queued:' .. redis.call('HGET', key, 'lane'), id)
if not queued and not redis.call('ZSCORE', P .. 'leases', id) then redis.call('ZADD', P .. 'due', now, id) end
