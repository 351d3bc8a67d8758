-- Ends agents' pauses now, so that the next call to each agent is a trial call (probe).
-- ARGV: the pauses' keys
for _, key in ipairs(ARGV) do
  local pause = cjson.decode(redis.call('HGET', P .. 'pauses', key) or '{}')
  if pause.reason then
    pause['until'] = now - 1
    redis.call('HSET', P .. 'pauses', key, cjson.encode(pause))
  end
end
