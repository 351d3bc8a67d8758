-- Lets a run start a call to the first of its agents that is free, if the day and the batch can afford one.
-- A call slot, like the trial call (probe) after a pause, belongs to a lease and is freed with it.
-- ARGV: id, token, JSON of {meters = {key}, daily = {calls, cost}, family = {id, calls},
--   agents = {{key, pauses = {key}, most}}}
-- Returns JSON of {agent = index, waits = n}, {spent = 'daily' | 'batch' | 'family', what, cap} or {pauses = {JSON}},
--   or nil if the token is stale.
local id, token, wanted = ARGV[1], ARGV[2], cjson.decode(ARGV[3])
if not holds(id, token) then return nil end

for n, meter in ipairs(wanted.meters) do
  for _, what in ipairs({'calls', 'cost'}) do
    local cap = tonumber(n == 1 and wanted.daily[what] or redis.call('HGET', P .. meter, 'max_' .. what))
    if cap and tonumber(redis.call('HGET', P .. meter, what) or 0) >= cap - 1e-9 then
      return cjson.encode({spent = n == 1 and 'daily' or 'batch', what = what, cap = cap})
    end
  end
end

-- A run shares its calls with its descendants, which may all ask at once.
if wanted.family then
  local root = run_key(wanted.family.id)
  local calls = (redis.call('HGET', root, 'calls') or 0) + (redis.call('HGET', root .. ':spent', 'calls') or 0)
  if calls >= wanted.family.calls then return cjson.encode({spent = 'family'}) end
end

local function is_others(holder, its_token)
  return holder and holder ~= id and holds(holder, its_token)
end

local function is_full(agent)
  local places, taken = redis.call('HGETALL', P .. 'calls:' .. agent.key), 0
  for i = 1, #places, 2 do
    if is_others(places[i], places[i + 1]) then taken = taken + 1
    else redis.call('HDEL', P .. 'calls:' .. agent.key, places[i]) end
  end
  return taken >= agent.most
end

local active_pauses = {}
for n, agent in ipairs(wanted.agents) do
  local over, paused, waits = {}, false, 0
  for _, key in ipairs(agent.pauses) do
    local stored = redis.call('HGET', P .. 'pauses', key)
    local pause = stored and cjson.decode(stored)
    if pause and (pause['until'] > now or is_others(pause.probe, pause.probe_token)) then
      paused, active_pauses[#active_pauses + 1] = true, stored
    elseif pause then
      over[key], waits = pause, math.max(waits, pause.waits)
    end
  end
  if not paused and not (agent.most and is_full(agent)) then
    for key, pause in pairs(over) do
      pause.probe, pause.probe_token = id, token
      redis.call('HSET', P .. 'pauses', key, cjson.encode(pause))
    end
    if agent.most then redis.call('HSET', P .. 'calls:' .. agent.key, id, token) end
    for _, each in ipairs(wanted.agents) do redis.call('ZREM', P .. 'waiting:' .. each.key, id) end
    charge(id, wanted.meters, 'calls', (redis.call('HGET', run_key(id), 'calls') or 0) + 1)
    return cjson.encode({agent = n - 1, waits = waits})
  end
  redis.call('ZADD', P .. 'waiting:' .. agent.key, redis.call('ZSCORE', P .. 'runs', id), id)
end
return cjson.encode({pauses = #active_pauses > 0 and active_pauses or nil})
