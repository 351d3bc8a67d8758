-- Defines the helpers that all scripts share. It is put before each one, after FORMAT is set and clock.lua.
-- Times are seconds on the Redis clock. A run's holder is the worker that has its lease. A run's token rises
-- at every claim and release, and a ticket is the token that a Celery message carries.

local function run_key(id) return P .. 'run:' .. id end

local function holds(id, token) return redis.call('HGET', run_key(id), 'token') == token end

local function stamp() return string.format('%.3f', now) end

local function is_too_new(id) return (tonumber(redis.call('HGET', run_key(id), 'format')) or 0) > FORMAT end

-- Lists the first runs of a sorted set, up to a score. Those of a newer format are passed over, so that
-- however many there are, they do not crowd out the rest.
local function first_runs(key, score, most)
  local found, offset = {}, 0
  repeat
    local page = redis.call('ZRANGEBYSCORE', key, '-inf', score, 'LIMIT', offset, most)
    for _, id in ipairs(page) do
      local is_ours = redis.call('HEXISTS', run_key(id), 'token') == 1 and not is_too_new(id)
      if is_ours and #found < tonumber(most) then found[#found + 1] = id end
    end
    offset = offset + #page
  until #page < tonumber(most) or #found == tonumber(most)
  return found
end

local function with_tickets(ids)
  for i, id in ipairs(ids) do ids[i] = {id, redis.call('HGET', run_key(id), 'token')} end
  return ids
end

-- Puts a notice in the outbox of every endpoint that some node sends to.
local function notify(notice)
  for _, endpoint in ipairs(redis.call('ZRANGEBYSCORE', P .. 'endpoints', now, '+inf')) do
    redis.call('ZADD', P .. 'outbox:' .. endpoint, now, stamp() .. ' ' .. notice)
  end
end

-- Adds to the meters of the day, the batch and any ancestors what a run's total has grown by.
-- So a repeated call adds nothing.
local function charge(id, meters, what, total)
  local more = total - (redis.call('HGET', run_key(id), what) or 0)
  if math.abs(more) < 1e-9 then return end
  redis.call('HSET', run_key(id), what, total)
  for _, meter in ipairs(meters) do redis.call('HINCRBYFLOAT', P .. meter, what, more) end
  redis.call('EXPIRE', P .. meters[1], 3 * 86400) -- the day's
end

-- Adds an entry to the feed, from which the dashboard and the API's event stream learn what has changed.
local function announce(kind, json)
  redis.call('XADD', P .. 'feed', 'MAXLEN', '~', 2000, '*', 'kind', kind, 'data', json)
end

-- Makes a watch, an issue or a pull request due. One that is being looked at just now is looked at again.
local function wake_tracked(name)
  local key = P .. 'tracked:' .. name
  local owner = redis.call('HGET', key, 'owner')
  if not owner then return end
  redis.call('HSET', key, 'woken', 1)
  redis.call('ZADD', P .. 'tracked-due:' .. owner, now, name)
end

-- Stores a holder's changes. Those of a mere renewal have no run, and have spent nothing.
-- changes: {run = JSON, state = JSON, display = JSON, steps = {name = JSON}, events = {{kind, text}},
--           notices = {JSON}, meters = {key}, spent = {calls = n, cost = n}, has_no_call = bool}
local function write(id, changes)
  local key = run_key(id)
  if changes.run then redis.call('HSET', key, 'format', FORMAT, 'run', changes.run) end
  if changes.state then announce('run', changes.state) end
  if changes.display then redis.call('HSET', key, 'display', changes.display) end
  for name, step in pairs(changes.steps) do redis.call('HSET', key .. ':steps', name, step) end
  for _, event in ipairs(changes.events) do
    redis.call('XADD', key .. ':events', 'MAXLEN', 500, '*', 'kind', event[1], 'text', event[2])
  end
  for what, total in pairs(changes.spent) do charge(id, changes.meters, what, total) end
  for _, notice in ipairs(changes.notices) do notify(notice) end
end

-- Notes that a message is about to be sent, so that the watchdog can tell if it gets lost.
-- Returns what it takes to send it: {id, format, run JSON, ticket, the time}.
local function await_message(id)
  local format, run, token, lane = unpack(redis.call('HMGET', run_key(id), 'format', 'run', 'token', 'lane'))
  redis.call('ZADD', P .. 'queued:' .. lane, now, id)
  redis.call('SADD', P .. 'lanes', lane)
  return {id, format, run, token, stamp()}
end

-- Has a parked run look again at what it waits for. One that is looking just now may be too early to see.
local function wake(id)
  local key = run_key(id)
  if redis.call('ZSCORE', P .. 'leases', id) then
    redis.call('HSET', key, 'woken', 1)
  elseif redis.call('HDEL', key, 'parked') == 1 then
    redis.call('ZREM', P .. 'due', id)
    redis.call('ZADD', P .. 'unsent', redis.call('ZSCORE', P .. 'runs', id), id)
    local batch = redis.call('HGET', key, 'batch')
    if batch then redis.call('SADD', P .. 'batch:' .. batch .. ':busy', id) end
  else
    return false
  end
  return true
end

-- Asks a run and its descendants to pause or cancel. A cancel is never weakened to a pause.
local function request_stop(id, stop)
  local key = run_key(id)
  if not redis.call('ZSCORE', P .. 'unfinished', id) then return end
  if redis.call('HGET', key, 'stop') ~= 'cancel' then redis.call('HSET', key, 'stop', stop) end
  local queued = redis.call('ZSCORE', P .. 'queued:' .. redis.call('HGET', key, 'lane'), id)
  if not queued and not redis.call('ZSCORE', P .. 'leases', id) then redis.call('ZADD', P .. 'due', now, id) end
  for _, child in ipairs(redis.call('SMEMBERS', key .. ':children')) do request_stop(child, stop) end
end

-- Wakes a run's parent if the run has ended, is stuck or was stuck. Cancels the children of an ended run.
local function update_family(id, rests, final)
  local key = run_key(id)
  local parent = redis.call('HGET', key, 'parent')
  if parent then
    local rested = redis.call('HDEL', key, 'rests') == 1
    if rests then redis.call('HSET', key, 'rests', 1) end
    if rests or rested then wake(parent) end
  end
  if not final then return end
  for _, child in ipairs(redis.call('SMEMBERS', key .. ':children')) do request_stop(child, 'cancel') end
end

-- Notes in a run's batch whether the run is at rest or has ended, and wakes the runs that need it.
local function update_batch(id, rests, final)
  local batch = redis.call('HGET', run_key(id), 'batch')
  if not batch then return end
  local busy = P .. 'batch:' .. batch .. ':busy'
  local changed = redis.call(rests and 'SREM' or 'SADD', busy, id) == 1
  if final then redis.call('SREM', P .. 'batch:' .. batch .. ':unfinished', id) end
  if changed or final then
    for _, other in ipairs(redis.call('SMEMBERS', run_key(id) .. ':needed_by')) do wake(other) end
  end
  if changed and redis.call('EXISTS', busy) == 0 then
    notify(cjson.encode({kind = 'batch_finished', about = batch}))
  end
end
