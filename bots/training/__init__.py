"""Scripts that make the numbers behind `planner` and `search`. They are not installed."""
