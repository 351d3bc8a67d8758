-- Put before every script. Times are seconds on the Redis clock.
local P = 'superloop:'
local clock = redis.call('TIME')
local now = tonumber(clock[1]) + math.floor(clock[2] / 1000) / 1000

local function run_key(id) return P .. 'run:' .. id end

local function holds(id, token) return redis.call('HGET', run_key(id), 'token') == token end

local function stamp() return string.format('%.3f', now) end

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

-- Brings the day's and the batch's meters level with a run's own total, so a repeat adds nothing.
local function charge(id, meters, what, total)
  local more = total - (redis.call('HGET', run_key(id), what) or 0)
  if math.abs(more) < 1e-9 then return end
  redis.call('HSET', run_key(id), what, total)
  for _, meter in ipairs(meters) do redis.call('HINCRBYFLOAT', P .. meter, what, more) end
  redis.call('EXPIRE', P .. meters[1], 3 * 86400) -- the day's
end

-- changes: {run = JSON, steps = {name = JSON}, events = {{kind, text}}, notices = {JSON},
--           meters = {key}, spent = {calls = n, cost = n}}; a mere renewal has no run and has spent nothing.
local function write(id, changes)
  local key = run_key(id)
  if changes.run then redis.call('HSET', key, 'run', changes.run) end
  for name, step in pairs(changes.steps) do redis.call('HSET', key .. ':steps', name, step) end
  for _, event in ipairs(changes.events) do
    redis.call('XADD', key .. ':events', 'MAXLEN', 500, '*', 'kind', event[1], 'text', event[2])
  end
  for what, total in pairs(changes.spent) do charge(id, changes.meters, what, total) end
  for _, notice in ipairs(changes.notices) do notify(notice) end
end

-- Notes that a message is about to be sent, so that the watchdog can tell if it gets lost.
-- Returns what it takes to send it: {run JSON, ticket, the time}.
local function await_message(id)
  local run, token, lane = unpack(redis.call('HMGET', run_key(id), 'run', 'token', 'lane'))
  redis.call('ZADD', P .. 'queued:' .. lane, now, id)
  redis.call('SADD', P .. 'lanes', lane)
  return {run, token, stamp()}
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
