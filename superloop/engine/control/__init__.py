"""What is done to a run from outside its jobs, by a person or by the watchdog."""
