-- Stores a new run, whose first ticket is 0.
-- ARGV: id, format, run JSON, name or '', queue
-- Returns the time, or nil if the id is taken.
local id, format, run, name, queue = unpack(ARGV)
if redis.call('EXISTS', run_key(id)) == 1 then return nil end

redis.call('HSET', run_key(id), 'format', format, 'run', run, 'token', 0)
redis.call('ZADD', P .. 'ids', 0, id)
local order = redis.call('INCR', P .. 'submitted')
redis.call('ZADD', P .. 'runs', order, id)
redis.call('ZADD', P .. 'unfinished', order, id)
if name ~= '' then redis.call('SADD', P .. 'name:' .. name, id) end
await_message(id, queue)
return stamp()
