-- Gives an in-place run its folder, unless another run has it, a folder inside it or one around it.
-- ARGV: id, token, 'node:/path/' of the folder
-- Returns the id of the run that has it, or nil if the token is stale.
local id, token, folder = unpack(ARGV)
if not holds(id, token) then return nil end

local held = redis.call('HGETALL', P .. 'folders')
for i = 1, #held, 2 do
  local other = held[i + 1]
  if other:sub(1, #folder) == folder or folder:sub(1, #other) == other then return held[i] end
end
redis.call('HSET', P .. 'folders', id, folder)
return id
