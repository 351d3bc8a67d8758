"""Judges commits. The gate, `result`, `merge`, `update` and hand-kept runs all ask the `Checker`."""
