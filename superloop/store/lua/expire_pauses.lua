-- Ends pauses now, so that the next call to their agent is a probe.
-- ARGV: the pauses' keys
for _, key in ipairs(ARGV) do
  local pause = cjson.decode(redis.call('HGET', P .. 'pauses', key) or '{}')
  if pause.reason then
    pause['until'] = now - 1
    redis.call('HSET', P .. 'pauses', key, cjson.encode(pause))
  end
end
