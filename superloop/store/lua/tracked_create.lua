-- Stores a record unless there is one, and in either case has it looked at.
-- ARGV: key, JSON, owner
-- Returns 1 if it is new.
local key = P .. 'tracked:' .. ARGV[1]
local is_new = redis.call('EXISTS', key) == 0
if is_new then redis.call('HSET', key, 'record', ARGV[2], 'owner', ARGV[3]) end
wake_tracked(ARGV[1])
return is_new and 1 or 0
