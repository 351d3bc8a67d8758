-- Lists the runs that any node could take, but that are queued for one whose workers have gone silent.
-- ARGV: the suffix of the names of such runs' lanes, the most to list for a lane
-- Returns {{id, token}}.
if now < tonumber(redis.call('HGET', P .. 'watchdog', 'calm_until') or 'inf') then return {} end

local alive, found = {}, {}
for _, service in ipairs(redis.call('ZRANGEBYSCORE', P .. 'services', now, '+inf')) do
  alive[service:match('^worker (%S+)') or ''] = true
end
for _, lane in ipairs(redis.call('SMEMBERS', P .. 'lanes')) do
  local node = lane:match('^started%.(%w+)' .. ARGV[1] .. '$')
  if node and not alive[node] then
    for _, id in ipairs(first_runs(P .. 'queued:' .. lane, '+inf', ARGV[2])) do found[#found + 1] = id end
  end
end
return with_tickets(found)
