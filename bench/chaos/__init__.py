"""Runs every workflow on two nodes while their processes are killed and their messages meddled with."""
