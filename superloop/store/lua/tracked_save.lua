-- Writes a record whose lock the caller holds, and renews the lock. With a time, it also ends the caller's turn.
-- ARGV: key, the lock's token, lease seconds, JSON or '' to leave it, owner, its problem or '',
--   and when it is next due: '' to go on, 'never', or a number of seconds
-- Returns 1, or nil if the lock is another's.
local name, token, seconds, record, owner, problem, next_in = unpack(ARGV)
local key, due = P .. 'tracked:' .. name, P .. 'tracked-due:' .. owner
if redis.call('GET', key .. ':lock') ~= token then return nil end

if record ~= '' then
  redis.call('HSET', key, 'record', record, 'owner', owner)
  if problem == '' then redis.call('HDEL', P .. 'tracked-problems', name)
  else redis.call('HSET', P .. 'tracked-problems', name, problem) end
end
if next_in == '' then
  redis.call('PEXPIRE', key .. ':lock', math.floor(seconds * 1000))
  return 1
end
redis.call('DEL', key .. ':lock')
if redis.call('HDEL', key, 'woken') == 1 then next_in = 0 end
if next_in == 'never' then redis.call('ZREM', due, name) else redis.call('ZADD', due, now + next_in, name) end
return 1
