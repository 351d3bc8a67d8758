"""Acts on a run from outside its jobs, for a person or for the watchdog."""
