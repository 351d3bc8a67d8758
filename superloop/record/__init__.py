"""Where an agent's own record is kept: in a file that its job relays, or by hand in the folder."""
