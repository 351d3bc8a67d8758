"""The application layer holds every use case, with the models and errors that front ends see.

A use case is a function whose first argument is a `Session`. What it returns or raises has had its secrets
masked, so no front end needs to do that. This file imports nothing, so that each command starts quickly.
"""
