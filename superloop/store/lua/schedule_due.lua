-- Lists the schedules whose time has come, longest overdue first for each owner.
-- ARGV: the most to list for an owner, the newest format that the caller reads, owners
-- Returns their names.
local due = {}
for i = 3, #ARGV do
  for _, name in ipairs(redis.call('ZRANGEBYSCORE', P .. 'schedules:' .. ARGV[i], 0, now, 'LIMIT', 0, ARGV[1])) do
    local format = redis.call('HGET', P .. 'schedule:' .. name, 'format')
    if (tonumber(format) or 0) <= tonumber(ARGV[2]) then due[#due + 1] = name end
  end
end
return due
