-- Lists the runs that somebody has a lease on.
-- ARGV: the most to list
-- Returns {{id, token}}.
return with_tickets(first_runs(P .. 'leases', '+inf', ARGV[1]))
