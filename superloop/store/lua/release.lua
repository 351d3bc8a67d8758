-- Writes the changes of the worker that holds a run, ends its lease, and indexes the run by what comes next.
-- ARGV: id, token, changes JSON, and JSON of {lane = name, wake_at = time, stop_done = 'pause' | 'cancel',
--   wakes = {the key of a tracked record}}
--   and the flags has_job, parks, at_rest, final, needs_attention, keeps_folder and wants_person
-- Returns {the next ticket, the time}, or nil if the token is stale.
local id, token = ARGV[1], ARGV[2]
local key, after = run_key(id), cjson.decode(ARGV[4])
if not holds(id, token) then return nil end

-- An ended run keeps all of the engine's own events, but only the last words of its agents.
local function trim_events(stream)
  local events, room = redis.call('XRANGE', stream, '-', '+'), 4000
  for i = #events, 1, -1 do
    local fields = events[i][2]
    if fields[2] ~= 'engine' then room = room - #fields[4] - 20 end
    events[i].kept = fields[2] == 'engine' or room >= 0
  end
  if room >= 0 then return end
  redis.call('DEL', stream)
  for _, event in ipairs(events) do
    if event.kept then redis.call('XADD', stream, event[1], unpack(event[2])) end
  end
end

local changes = cjson.decode(ARGV[3])
write(id, changes)
if changes.has_no_call or after.at_rest then end_reservation(id) end
redis.call('HSET', key, 'lane', after.lane)
redis.call('ZREM', P .. 'leases', id)
if after.final or after.stop_done == redis.call('HGET', key, 'stop') then redis.call('HDEL', key, 'stop') end
if after.needs_attention then redis.call('HDEL', key, 'notes_closed') end
if not after.keeps_folder then redis.call('HDEL', P .. 'folders', id) end
if after.wants_person then
  redis.call('ZADD', P .. 'worklist', redis.call('ZSCORE', P .. 'runs', id) + (after.final and 0 or 1e12), id)
else
  redis.call('ZREM', P .. 'worklist', id)
end
for _, name in ipairs(after.wakes) do wake_tracked(name) end
local ticket, rests = redis.call('HINCRBY', key, 'token', 1), after.at_rest

if after.final then
  if redis.call('ZREM', P .. 'unfinished', id) == 1 then trim_events(key .. ':events') end
elseif after.has_job then
  await_message(id)
elseif redis.call('HEXISTS', key, 'stop') == 1 then
  redis.call('ZADD', P .. 'due', now, id) -- asked for too late for this holder; the next one does it
else
  if after.wake_at then redis.call('ZADD', P .. 'due', after.wake_at, id) end
  if after.parks then redis.call('HSET', key, 'parked', 1) end
  if redis.call('HDEL', key, 'woken') == 1 and wake(id) then rests = false end
end

if not (after.has_job or redis.call('ZSCORE', P .. 'unsent', id)) then pass_wake_on(id) end
update_batch(id, rests, after.final)
update_family(id, rests or after.needs_attention, after.final)
return {ticket, stamp()}
