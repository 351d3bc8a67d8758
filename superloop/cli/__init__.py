"""Implements the command line. Each verb has a file, and `shared/` holds what several of them use."""
