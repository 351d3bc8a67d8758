"""Confines a command with bubblewrap: to the files that it is given, and to the hosts that it may reach."""
