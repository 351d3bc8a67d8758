-- Adds a person's note to a run, unless the run has begun to complete.
-- ARGV: id, note
-- Returns 1 if the note was added, and otherwise 0.
local key = run_key(ARGV[1])
if redis.call('HEXISTS', key, 'notes_closed') == 1 then return 0 end
redis.call('RPUSH', key .. ':notes', ARGV[2])
return 1
