-- Deletes every record of an ended run.
-- ARGV: id, name or ''
local id, name = unpack(ARGV)
local key = run_key(id)
if redis.call('ZSCORE', P .. 'unfinished', id) then return end

redis.call('DEL', key, key .. ':steps', key .. ':events', key .. ':notes')
for _, index in ipairs({'ids', 'runs', 'leases'}) do redis.call('ZREM', P .. index, id) end
redis.call('SREM', P .. 'name:' .. name, id)
