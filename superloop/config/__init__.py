"""Where a node keeps its state, and the settings that people give it."""
