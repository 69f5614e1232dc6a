"""The results file, and the standings that follow from it. docs/results.md gives the format."""
