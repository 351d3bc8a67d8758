"""Carries runs forward: replay, steps, the retry policy, prompts and the completion gate."""
