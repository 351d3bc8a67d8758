-- Takes the lock of a record. It stays due, so that another takes it if this holder dies.
-- ARGV: key, a token for the lock, lease seconds, 1 if it must be due or else 0
-- Returns its JSON, or nil.
local key = P .. 'tracked:' .. ARGV[1]
local record = redis.call('HGET', key, 'record')
if not record then return nil end
local due = P .. 'tracked-due:' .. redis.call('HGET', key, 'owner')
if ARGV[4] == '1' and tonumber(redis.call('ZSCORE', due, ARGV[1]) or math.huge) > now then return nil end
if not redis.call('SET', key .. ':lock', ARGV[2], 'NX', 'PX', math.floor(ARGV[3] * 1000)) then return nil end
redis.call('HDEL', key, 'woken')
redis.call('ZADD', due, now, ARGV[1])
return record
