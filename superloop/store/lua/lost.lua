-- Lists the runs whose message is lost, and notes that it is being sent again.
-- Lanes are FIFO, so an unclaimed message that is older than the head of its lane is not in it.
-- The ticket stays the same: if the first message does turn up, one of the two claims nothing.
-- ARGV: seconds that a message may be on its way, the most to list for a lane
-- Returns {{id, format, run JSON, ticket, the time}}.
local lost = {}
for _, lane in ipairs(redis.call('SMEMBERS', P .. 'lanes')) do
  local before, head = now - ARGV[1], redis.call('LINDEX', lane, -1)
  if head then
    local sent_at = cjson.decode(head).headers.sent_at or 0
    -- A head from before the clock was set back tells nothing of the others.
    before = sent_at > now and 0 or math.min(before, sent_at)
  end
  local bound = string.format('%.4f', before - 0.0005)
  for _, id in ipairs(first_runs(P .. 'queued:' .. lane, bound, ARGV[2])) do
    lost[#lost + 1] = await_message(id)
  end
end
return lost
