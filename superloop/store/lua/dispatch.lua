-- Takes the first of the runs that are ready for a message. A large batch is sent a part at a time.
-- ARGV: the most to take
-- Returns {{id, format, run JSON, ticket, the time}}.
local found = first_runs(P .. 'unsent', '+inf', ARGV[1])
for i, id in ipairs(found) do
  redis.call('ZREM', P .. 'unsent', id)
  found[i] = await_message(id)
end
return found
