-- Stores new runs, all or none. Each one's first ticket is 0.
-- ARGV: an id of this call, JSON of {id, fields = {name = value}, again = bool} for a new batch or
--   else {}, and for each run, its JSON and JSON of {id, lane, rank, needs = {id}, name, batch, replaces, state,
--   parent = {id, the token of its lease}}
-- Returns 'stored'; 'taken' if an id is; 'replaced' if a run to replace has a successor already;
--   'stale' if a parent's token is; or the id of an unfinished batch that is the same as this one.
local call, batch, runs = P .. 'created:' .. ARGV[1], cjson.decode(ARGV[2]), {}
-- The client repeats a call whose reply was lost. To say 'taken' would get the runs stored twice.
if redis.call('EXISTS', call) == 1 then return 'stored' end
for i = 3, #ARGV, 2 do
  local run = cjson.decode(ARGV[i + 1])
  if redis.call('EXISTS', run_key(run.id)) == 1 then return 'taken' end
  if run.parent and not holds(run.parent[1], run.parent[2]) then return 'stale' end
  local successor = run.replaces and redis.call('HGET', run_key(run.replaces), 'successor')
  if successor and redis.call('EXISTS', run_key(successor)) == 1 then return 'replaced' end
  run.json, runs[#runs + 1] = ARGV[i], run
end

if batch.id then
  if redis.call('EXISTS', P .. 'batch:' .. batch.id) == 1 then return 'taken' end
  local same = P .. 'batches:' .. batch.fields.digest
  for _, twin in ipairs(batch.again and {} or redis.call('SMEMBERS', same)) do
    if redis.call('EXISTS', P .. 'batch:' .. twin .. ':unfinished') == 1 then return twin end
  end
  redis.call('SADD', same, batch.id)
  for name, value in pairs(batch.fields) do redis.call('HSET', P .. 'batch:' .. batch.id, name, value) end
end

-- A run takes its forerunner's place: its name, its part in the batch, and the runs that need it.
local function replace_forerunner(run)
  local old = run_key(run.replaces)
  if redis.call('EXISTS', old) == 0 then return end
  redis.call('HSET', old, 'successor', run.id)
  redis.call('ZREM', P .. 'worklist', run.replaces)
  if run.name then redis.call('SREM', P .. 'name:' .. run.name, run.replaces) end
  if run.batch then redis.call('ZREM', P .. 'batch:' .. run.batch .. ':runs', run.replaces) end
  for _, id in ipairs(redis.call('SMEMBERS', old .. ':needed_by')) do
    redis.call('SADD', run_key(run.id) .. ':needed_by', id)
    wake(id)
  end
end

for _, run in ipairs(runs) do
  local id, key, order = run.id, run_key(run.id), redis.call('INCR', P .. 'submitted')
  redis.call('HSET', key, 'format', FORMAT, 'run', run.json, 'token', 0, 'lane', run.lane)
  redis.call('ZADD', P .. 'ids', 0, id)
  redis.call('ZADD', P .. 'runs', order, id)
  redis.call('ZADD', P .. 'unfinished', order, id)
  if run.name then
    redis.call('SADD', P .. 'name:' .. run.name, id)
    redis.call('HSET', key, 'name', run.name) -- so that even a damaged run can be taken out of the index
  end
  if run.batch then
    local batch_key = P .. 'batch:' .. run.batch
    redis.call('HSET', key, 'batch', run.batch)
    local place = run.replaces and redis.call('ZSCORE', batch_key .. ':runs', run.replaces)
    redis.call('ZADD', batch_key .. ':runs', place or order, id)
    redis.call('SADD', batch_key .. ':busy', id)
    redis.call('SADD', batch_key .. ':unfinished', id)
  end
  if run.parent then
    local parent_key = run_key(run.parent[1])
    local stop = redis.call('HGET', parent_key, 'stop')
    redis.call('SADD', parent_key .. ':children', id)
    redis.call('HSET', key, 'parent', run.parent[1])
    if stop then redis.call('HSET', key, 'stop', stop) end
  end
  if run.replaces then replace_forerunner(run) end
  announce('run', run.state)
  for _, need in ipairs(run.needs) do
    while need do
      redis.call('SADD', run_key(need) .. ':needed_by', id)
      need = redis.call('HGET', run_key(need), 'successor')
    end
  end
  if #run.needs > 0 and not run.replaces then
    redis.call('HSET', key, 'parked', 1)
  else
    redis.call('ZADD', P .. 'unsent', string.format('%.0f', run.rank * 1e12 + order), id)
  end
end
redis.call('SET', call, 1, 'EX', 120)
return 'stored'
