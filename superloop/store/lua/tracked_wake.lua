-- Has a record looked at soon.
-- ARGV: key
wake_tracked(ARGV[1])
