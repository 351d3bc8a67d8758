"""The benchmarks. `python -m bench.speed [NAME...]` runs them, each beside its baseline."""
