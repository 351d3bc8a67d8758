-- Writes the changes of the worker that holds a run, and renews its lease.
-- ARGV: id, token, changes JSON, lease seconds
-- Returns what a person has asked ('pause', 'cancel' or ''), or nil if the token is stale.
local id, token, changes, seconds = unpack(ARGV)
if not holds(id, token) then return nil end

changes = cjson.decode(changes)
write(id, changes)
if changes.has_no_call then end_reservation(id) end
redis.call('ZADD', P .. 'leases', now + seconds, id)
return redis.call('HGET', run_key(id), 'stop') or ''
