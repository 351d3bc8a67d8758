-- Takes the lease on a run that nobody holds. The token rises, which voids older messages and holders.
-- ARGV: id, ticket, lease seconds
-- Returns {token, {format, run JSON, cancelled, stop}, its steps}, or nil.
local id, ticket, seconds = unpack(ARGV)
local key = run_key(id)
if not holds(id, ticket) or is_too_new(id) then return nil end
local expiry = redis.call('ZSCORE', P .. 'leases', id)
if expiry and tonumber(expiry) > now then return nil end

local token = redis.call('HINCRBY', key, 'token', 1)
redis.call('ZADD', P .. 'leases', now + seconds, id)
redis.call('ZREM', P .. 'due', id)
redis.call('ZREM', P .. 'unsent', id)
redis.call('ZREM', P .. 'queued:' .. redis.call('HGET', key, 'lane'), id)
redis.call('HDEL', key, 'parked', 'woken')
return {token, redis.call('HMGET', key, 'format', 'run', 'cancelled', 'stop'), redis.call('HGETALL', key .. ':steps')}
