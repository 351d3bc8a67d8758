-- Writes a schedule, unless it was changed or removed since it was read.
-- ARGV: name, the revision that was read or '' for a new one, new revision, format, JSON, owner, when to look at it
-- Returns 1, or nil.
local name, read, revision, format, schedule, owner, wake_at = unpack(ARGV)
local key = P .. 'schedule:' .. name
if (redis.call('HGET', key, 'revision') or '') ~= read then return nil end

redis.call('HSET', key, 'revision', revision, 'format', format, 'schedule', schedule, 'owner', owner)
redis.call('SADD', P .. 'schedules', name)
redis.call('ZADD', P .. 'schedules:' .. owner, wake_at, name)
return 1
