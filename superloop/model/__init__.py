"""Defines the types that every layer shares. Nothing here does I/O."""
