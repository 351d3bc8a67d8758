-- Ends the lease of a worker that is known to be gone, so that the watchdog need not wait it out.
-- ARGV: id, token
local id, token = unpack(ARGV)
if holds(id, token) then redis.call('ZADD', P .. 'leases', 'XX', 0, id) end
