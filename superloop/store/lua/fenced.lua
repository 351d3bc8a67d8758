-- Runs commands if a key still holds the caller's token.
-- ARGV: the token's key, the token, JSON of {{word}}
-- Returns the commands' replies, or nil if the token is stale.
if redis.call('GET', ARGV[1]) ~= ARGV[2] then return nil end

local replies = {}
for n, words in ipairs(cjson.decode(ARGV[3])) do replies[n] = redis.call(unpack(words)) end
return replies
