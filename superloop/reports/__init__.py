"""A stored run, written out for people and scripts."""
