"""Everything in Redis. Each atomic operation is one file in lua/."""
