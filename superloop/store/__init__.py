"""Reads and writes everything that superloop keeps in Redis. Each atomic operation is one file in lua/."""
