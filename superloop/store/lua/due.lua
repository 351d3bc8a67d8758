-- Lists the interrupted and blocked runs whose time has come.
-- ARGV: the most to list
-- Returns {{id, token}}.
return with_tickets(redis.call('ZRANGEBYSCORE', P .. 'due', 0, now, 'LIMIT', 0, ARGV[1]))
