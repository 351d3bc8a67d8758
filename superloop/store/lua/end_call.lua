-- Records how an agent call went: pauses the agent or, if a trial call (probe) worked, lifts the pause.
-- ARGV: id, token, JSON of {key, pauses = {key}, worked = bool, over = bool, cost, finished = bool,
--   pause = {key, value, alert}}
-- Returns 1, or nil if the token is stale.
local id, token, outcome = ARGV[1], ARGV[2], cjson.decode(ARGV[3])
local waiting = P .. 'waiting:' .. outcome.key
if not holds(id, token) then return nil end

local function pause_at(key) return cjson.decode(redis.call('HGET', P .. 'pauses', key) or '{}') end

if outcome.over then record_cost(id, outcome.cost, outcome.finished) end

for _, key in ipairs(outcome.worked and outcome.pauses or {}) do
  if pause_at(key).probe == id then
    redis.call('HDEL', P .. 'pauses', key)
    while wake_first(waiting) do end
  end
end
if outcome.over then redis.call('HDEL', P .. 'calls:' .. outcome.key, id) end

if outcome.pause then
  local old, new = pause_at(outcome.pause.key), outcome.pause.value
  if outcome.pause.alert and not old.reason then notify(outcome.pause.alert) end
  if new['until'] > (old['until'] or 0) or old.probe then
    redis.call('HSET', P .. 'pauses', outcome.pause.key, cjson.encode(new))
  end
elseif outcome.over then
  wake_first(waiting)
end
return 1
