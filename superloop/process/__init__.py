"""Runs commands so that none of their processes outlives them."""
