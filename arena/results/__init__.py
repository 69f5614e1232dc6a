"""The results file. docs/results.md gives its format."""
