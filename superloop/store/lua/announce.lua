-- Adds an entry to the feed.
-- ARGV: its kind, its JSON
announce(ARGV[1], ARGV[2])
