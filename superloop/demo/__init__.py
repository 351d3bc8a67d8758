"""`superloop demo`: the real stack on a small project, with a scripted agent."""
