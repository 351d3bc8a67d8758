-- Deletes a schedule. Its runs stay.
-- ARGV: name
-- Returns 1, or nil if there is none.
local name = ARGV[1]
local key = P .. 'schedule:' .. name
local owner = redis.call('HGET', key, 'owner')
if not owner then return nil end

redis.call('DEL', key)
redis.call('SREM', P .. 'schedules', name)
redis.call('ZREM', P .. 'schedules:' .. owner, name)
return 1
