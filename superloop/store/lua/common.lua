-- Put before every script. Times are seconds on the Redis clock.
local P = 'superloop:'
local clock = redis.call('TIME')
local now = tonumber(clock[1]) + math.floor(clock[2] / 1000) / 1000

local function run_key(id) return P .. 'run:' .. id end

local function holds(id, token) return redis.call('HGET', run_key(id), 'token') == token end

-- changes: {run = JSON or nil, steps = {name = JSON}, events = {{kind, text}}}
local function write(id, changes)
  local key = run_key(id)
  if changes.run then redis.call('HSET', key, 'run', changes.run) end
  for name, step in pairs(changes.steps) do redis.call('HSET', key .. ':steps', name, step) end
  for _, event in ipairs(changes.events) do
    redis.call('XADD', key .. ':events', 'MAXLEN', 500, '*', 'kind', event[1], 'text', event[2])
  end
end

-- Notes that a message is about to be sent, so that the watchdog can tell if it gets lost.
local function await_message(id, queue)
  redis.call('HSET', run_key(id), 'queue', queue)
  redis.call('ZADD', P .. 'queued:' .. queue, now, id)
  redis.call('SADD', P .. 'queues', queue)
end

local function stamp() return string.format('%.3f', now) end
