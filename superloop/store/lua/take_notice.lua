-- Takes an endpoint's first notice that is due. It comes due again by itself, unless it is removed.
-- ARGV: the endpoint, seconds that sending may take
-- Returns {the notice with its creation time in front, the time now}, or nil.
local outbox = P .. 'outbox:' .. ARGV[1]
local notice = redis.call('ZRANGEBYSCORE', outbox, 0, now, 'LIMIT', 0, 1)[1]
if not notice then return nil end

redis.call('ZADD', outbox, now + ARGV[2], notice)
return {notice, stamp()}
