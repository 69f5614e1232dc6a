"""Playing on Ray. Only `start` may start it or connect to it."""
