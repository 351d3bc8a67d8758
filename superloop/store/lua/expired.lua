-- Lists the runs whose lease has run out.
-- After a gap in the ticks (an outage, a laptop's sleep) living holders may have had no chance to
-- renew, so for one lease only abandoned runs are listed.
-- ARGV: lease seconds, the most to list
-- Returns {{id, token}}.
local lease, key = tonumber(ARGV[1]), P .. 'watchdog'
if now - (redis.call('HGET', key, 'ticked') or 0) > lease / 2 then
  redis.call('HSET', key, 'calm_until', now + lease)
end
redis.call('HSET', key, 'ticked', now)

local calm = now < tonumber(redis.call('HGET', key, 'calm_until'))
return with_tickets(first_runs(P .. 'leases', calm and 0 or now, ARGV[2]))
