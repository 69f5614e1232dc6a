"""Speed targets. `python -m benchmarks` measures them all."""
