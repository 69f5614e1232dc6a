"""The standings that follow from stored games, and their exports."""
