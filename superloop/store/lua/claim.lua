-- Takes the lease on a run that nobody holds. The token rises, which voids older messages and holders.
-- ARGV: id, ticket, lease seconds, 'job' | 'change', the digest of the steps that the caller has
-- Returns {token, {format, run JSON, cancelled, stop}, its steps or, if the caller has them, false}, or nil.
local id, ticket, seconds, purpose, known = unpack(ARGV)
local key = run_key(id)
if not holds(id, ticket) or is_too_new(id) then return nil end
local expiry = redis.call('ZSCORE', P .. 'leases', id)
if expiry and tonumber(expiry) > now then return nil end

local token = redis.call('HINCRBY', key, 'token', 1)
redis.call('ZADD', P .. 'leases', now + seconds, id)
redis.call('ZREM', P .. 'due', id)
redis.call('ZREM', P .. 'unsent', id)
redis.call('ZREM', P .. 'queued:' .. redis.call('HGET', key, 'lane'), id)
-- Only a job looks at what a run waits for. So a run that had been woken is woken again after a change.
local was_parked = redis.call('HDEL', key, 'parked') == 1
if purpose == 'job' then
  redis.call('HDEL', key, 'woken')
elseif not was_parked and redis.call('ZSCORE', P .. 'unfinished', id) then
  redis.call('HSET', key, 'woken', 1)
end

local steps, digests = redis.call('HGETALL', key .. ':steps'), {}
for i = 1, #steps, 2 do digests[#digests + 1] = redis.sha1hex(steps[i] .. '\n' .. steps[i + 1]) end
table.sort(digests)
local is_known = redis.sha1hex(table.concat(digests)) == known
return {token, redis.call('HMGET', key, 'format', 'run', 'cancelled', 'stop'), not is_known and steps}
