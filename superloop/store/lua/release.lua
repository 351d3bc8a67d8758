-- Writes a holder's changes, ends its lease, and files the run where it will next be looked for.
-- ARGV: id, token, changes JSON, and JSON of
--   {queue = name, wake_at = time, final = bool, keeps_folder = bool, stop_done = 'pause' | 'cancel'}
-- Returns {the next ticket, the time}, or nil if the token is stale.
local id, token = ARGV[1], ARGV[2]
local key, after = run_key(id), cjson.decode(ARGV[4])
if not holds(id, token) then return nil end

write(id, cjson.decode(ARGV[3]))
redis.call('ZREM', P .. 'leases', id)
if after.final or after.stop_done == redis.call('HGET', key, 'stop') then redis.call('HDEL', key, 'stop') end
if not after.keeps_folder then redis.call('HDEL', P .. 'folders', id) end

if after.final then
  redis.call('ZREM', P .. 'unfinished', id)
elseif after.queue then
  await_message(id, after.queue)
elseif redis.call('HEXISTS', key, 'stop') == 1 then
  redis.call('ZADD', P .. 'due', now, id) -- asked for too late for this holder; the next one does it
elseif after.wake_at then
  redis.call('ZADD', P .. 'due', after.wake_at, id)
end
return {redis.call('HINCRBY', key, 'token', 1), stamp()}
