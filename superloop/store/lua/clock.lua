-- Reads the Redis clock into `now`, in seconds. It is put before every script.
-- If that clock has been set back since the last heartbeat, or another server with an earlier one has taken
-- over, the stored timers are moved back with it. Or a dead worker would count as alive for that long.
local P = 'superloop:'
local clock = redis.call('TIME')
local now = tonumber(clock[1]) + math.floor(clock[2] / 1000) / 1000

local function move_timers_back(seconds)
  local keys = {'leases', 'services', 'due', 'operations', 'tracked-due:any'}
  for _, node in ipairs(redis.call('HKEYS', P .. 'nodes')) do keys[#keys + 1] = 'tracked-due:' .. node end
  for _, lane in ipairs(redis.call('SMEMBERS', P .. 'lanes')) do keys[#keys + 1] = 'queued:' .. lane end
  for _, endpoint in ipairs(redis.call('ZRANGE', P .. 'endpoints', 0, -1)) do
    keys[#keys + 1] = 'outbox:' .. endpoint
  end
  for _, key in ipairs(keys) do
    for _, member in ipairs(redis.call('ZRANGE', P .. key, 0, -1)) do
      redis.call('ZINCRBY', P .. key, -seconds, member)
    end
  end
  -- Whoever fires a schedule works out what the step means for it.
  for _, name in ipairs(redis.call('SMEMBERS', P .. 'schedules')) do
    local owner = redis.call('HGET', P .. 'schedule:' .. name, 'owner')
    if owner then redis.call('ZADD', P .. 'schedules:' .. owner, 'XX', now, name) end
  end
  redis.call('DEL', P .. 'watchdog') -- as after any gap in its ticks
end

local set_back_by = (redis.call('GET', P .. 'clock') or 0) - now
if set_back_by > 1 then
  redis.call('SET', P .. 'clock', now)
  move_timers_back(set_back_by)
end

