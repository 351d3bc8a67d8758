-- Takes a lock that nobody holds, and makes the caller's token the only one that may write.
-- ARGV: the lock's key, the token's key, a token, milliseconds for the lock, seconds for the token
-- Returns 1, or nil.
local key, token_key, token, milliseconds, seconds = unpack(ARGV)
if not redis.call('SET', key, 1, 'NX', 'PX', milliseconds) then return nil end
redis.call('SET', token_key, token, 'EX', seconds)
return 1
