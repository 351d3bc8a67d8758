-- Lists the interrupted and blocked runs whose time has come.
-- ARGV: the most to list
-- Returns {{id, token}}.
return with_tickets(first_runs(P .. 'due', now, ARGV[1]))
