"""One call to an agent: its prompt, its environment, and the reading of its output."""
