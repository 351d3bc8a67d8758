-- Deletes every record of an ended run.
-- ARGV: id, and the name that a run of format 1 has only in its JSON, or ''
local id, name = unpack(ARGV)
local key = run_key(id)
name = redis.call('HGET', key, 'name') or name
if redis.call('ZSCORE', P .. 'unfinished', id) then return end

local batch = redis.call('HGET', key, 'batch')
if batch then
  batch = P .. 'batch:' .. batch
  redis.call('ZREM', batch .. ':runs', id)
  if redis.call('EXISTS', batch .. ':runs') == 0 and redis.call('EXISTS', batch) == 1 then
    redis.call('SREM', P .. 'batches:' .. redis.call('HGET', batch, 'digest'), redis.call('HGET', key, 'batch'))
    redis.call('DEL', batch)
  end
end
redis.call('DEL', key, key .. ':steps', key .. ':events', key .. ':notes', key .. ':needed_by', key .. ':delivery')
redis.call('DEL', key .. ':children', key .. ':spent')
for _, index in ipairs({'ids', 'runs', 'leases', 'worklist'}) do redis.call('ZREM', P .. index, id) end
redis.call('SREM', P .. 'name:' .. name, id)
