-- Lets a run take no more notes, if an agent has heard all that it has. The run can then complete.
-- ARGV: id, token, the number of notes that were heard
-- Returns the number of notes that were not, or nil if the token is stale.
local id, token, heard = unpack(ARGV)
if not holds(id, token) then return nil end

local unheard = math.max(redis.call('LLEN', run_key(id) .. ':notes') - heard, 0)
if unheard == 0 then redis.call('HSET', run_key(id), 'notes_closed', 1) end
return unheard
