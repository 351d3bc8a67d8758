"""Turns a goal and its settings into queued runs: one at a time, in a batch, or on a schedule."""
