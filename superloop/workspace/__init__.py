"""Does a run's git work: it resolves the target, makes a private clone, commits, and publishes a branch."""
