"""Makes one call to an agent: writes its prompt, starts its program, and reads its output."""
