-- Lists the interrupted and blocked runs whose time has come.
-- ARGV: the most to list
-- Returns {{id, token}}.
local found = redis.call('ZRANGEBYSCORE', P .. 'due', 0, now, 'LIMIT', 0, ARGV[1])
for i, id in ipairs(found) do found[i] = {id, redis.call('HGET', run_key(id), 'token')} end
return found
