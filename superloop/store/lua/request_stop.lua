-- Asks a run's present or next worker to pause or cancel it, and its descendants' too.
-- ARGV: id, 'pause' | 'cancel'
request_stop(ARGV[1], ARGV[2])
