-- Lets a run start a call to the first of its agents that is free, if the day, batch and family can afford one.
-- A call slot, like the trial call (probe) after a pause, belongs to a lease and is freed with it.
-- ARGV: id, token, JSON of {meters = {key}, cost = the run's own so far, seconds = the call's time limit,
--   daily = {calls, cost}, family = {id, calls, cost}, agents = {{key, pauses = {key}, most, kind}}}
--   An agent has a kind if it may report a cost. Calls of one kind are expected to cost alike.
-- Returns JSON of {agent = index, waits = n}, {spent | reserved = 'daily' | 'batch' | 'family', what, cap}
--   or {pauses = {JSON}}, or nil if the token is stale.
local id, token, wanted = ARGV[1], ARGV[2], cjson.decode(ARGV[3])
if not holds(id, token) then return nil end

-- A job that has concluded a dead job's call has not written its cost yet.
charge(id, wanted.meters, 'cost', wanted.cost)
end_reservation(id)

local function read(key, field) return tonumber(redis.call('HGET', P .. key, field)) end

local function budget_of(name, scope, meters, caps)
  local spent = {calls = 0, cost = 0}
  for _, meter in ipairs(meters) do
    for what in pairs(spent) do spent[what] = spent[what] + (read(meter, what) or 0) end
  end
  redis.call('ZREM', cost_line(scope), id)
  return {name = name, scope = scope, meter = meters[1], caps = caps, spent = spent}
end

-- The day's scope has no date, because a call that passes midnight is charged to the new day.
local budgets = {budget_of('daily', 'day', {wanted.meters[1]}, wanted.daily)}
local batch = wanted.meters[2]
if batch and batch:match('^batch:') then
  budgets[2] = budget_of('batch', batch, {batch}, {calls = read(batch, 'max_calls'), cost = read(batch, 'max_cost')})
end
if wanted.family then
  local root = 'run:' .. wanted.family.id
  budgets[#budgets + 1] = budget_of('family', root, {root, root .. ':spent'}, wanted.family)
end

local function reply(fields, full_scope)
  pass_wake_on(id, full_scope)
  return cjson.encode(fields)
end

for _, budget in ipairs(budgets) do
  for _, what in ipairs({'calls', 'cost'}) do
    local cap = budget.caps[what]
    if cap and budget.spent[what] >= cap - 1e-9 then return reply({spent = budget.name, what = what, cap = cap}) end
  end
end

-- Returns a budget whose rest the running calls may use up. Otherwise only this call could pass its cap.
local function fully_reserved()
  for _, budget in ipairs(budgets) do
    local cap = budget.caps.cost
    if cap and budget.spent.cost + reserved(budget.scope, budget.meter) >= cap - 1e-9 then return budget end
  end
end

local function reserve(kind)
  local call = {kind = kind, scopes = {}, capped = {}, token = token, expires = now + wanted.seconds}
  for _, budget in ipairs(budgets) do
    table.insert(call.scopes, budget.scope)
    if budget.caps.cost then table.insert(call.capped, budget.meter) end
  end
  redis.call('HSET', RESERVATIONS, id, cjson.encode(call))
end

local function join(line) redis.call('ZADD', line, redis.call('ZSCORE', P .. 'runs', id), id) end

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
    for _, each in ipairs(wanted.agents) do redis.call('ZREM', P .. 'waiting:' .. each.key, id) end
    local full = agent.kind and fully_reserved()
    if full then
      join(cost_line(full.scope))
      wake_first(P .. 'waiting:' .. agent.key) -- this run may have been woken for the place that it leaves free
      return reply({reserved = full.name, what = 'cost', cap = full.caps.cost}, full.scope)
    end
    if agent.kind then reserve(agent.kind) end
    for key, pause in pairs(over) do
      pause.probe, pause.probe_token = id, token
      redis.call('HSET', P .. 'pauses', key, cjson.encode(pause))
    end
    if agent.most then redis.call('HSET', P .. 'calls:' .. agent.key, id, token) end
    charge(id, wanted.meters, 'calls', (redis.call('HGET', run_key(id), 'calls') or 0) + 1)
    return reply({agent = n - 1, waits = waits})
  end
  join(P .. 'waiting:' .. agent.key)
end
return reply({pauses = #active_pauses > 0 and active_pauses or nil})
