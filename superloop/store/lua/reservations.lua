-- Defines the helpers that keep parallel calls within a cost cap. It is put before each script, after common.lua.
-- A call's cost is known only when it ends, so until then it reserves an estimate of it in each of its scopes:
-- the day, its batch and its family. A reservation is {kind, scopes = {name}, capped = {meter}, token, expires}.

local RESERVATIONS = P .. 'reservations'
local UNKNOWN_CALL_DOLLARS, KEPT_SECONDS = 20, 7 * 86400

-- Wakes the first run of a line that still waits, and returns its id.
local function wake_first(line)
  while true do
    local first = redis.call('ZPOPMIN', line)[1]
    if not first or wake(first) then return first end
  end
end

local function cost_line(scope) return P .. 'waiting-for-cost:' .. scope end

-- Wakes one run that waits in a scope. That run wakes the next, unless it has to wait there again.
local function wake_next_in(scope)
  local first = wake_first(cost_line(scope))
  if first then redis.call('SADD', run_key(first) .. ':woken_for', scope) end
end

local function pass_wake_on(id, full_scope)
  local key = run_key(id) .. ':woken_for'
  local scopes = redis.call('SMEMBERS', key)
  redis.call('DEL', key)
  for _, scope in ipairs(scopes) do
    if scope ~= full_scope then wake_next_in(scope) end
  end
end

-- One cheap call says little about the next, so the estimate falls in steps as more calls finish.
local function estimate(meter, kind)
  local known = redis.call('HMGET', P .. 'costs:' .. meter, 'highest ' .. kind, 'finished ' .. kind)
  return math.max(2 * (known[1] or 0), UNKNOWN_CALL_DOLLARS / 4 ^ (known[2] or 0))
end

local function record_cost(id, cost, finished)
  local stored = redis.call('HGET', RESERVATIONS, id)
  if not stored then return end
  local call = cjson.decode(stored)
  for _, meter in ipairs(call.capped) do
    local key = P .. 'costs:' .. meter
    local highest = math.max(cost, redis.call('HGET', key, 'highest ' .. call.kind) or 0)
    redis.call('HSET', key, 'highest ' .. call.kind, highest)
    if finished then redis.call('HINCRBY', key, 'finished ' .. call.kind, 1) end
    redis.call('EXPIRE', key, KEPT_SECONDS)
  end
end

local function end_reservation(id)
  local stored = redis.call('HGET', RESERVATIONS, id)
  if not stored then return end
  redis.call('HDEL', RESERVATIONS, id)
  for _, scope in ipairs(cjson.decode(stored).scopes) do wake_next_in(scope) end
end

-- Sums the reservations in a scope, whose costs are recorded under `meter`.
-- That of a dead job stays until the next job has read the call's cost, or the call's time is up.
local function reserved(scope, meter)
  local all, total = redis.call('HGETALL', RESERVATIONS), 0
  for i = 1, #all, 2 do
    local call = cjson.decode(all[i + 1])
    if call.expires < now and not holds(all[i], call.token) then
      end_reservation(all[i])
    else
      for _, each in ipairs(call.scopes) do
        if each == scope then total = total + estimate(meter, call.kind) end
      end
    end
  end
  return total
end

