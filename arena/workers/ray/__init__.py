"""Playing on Ray. Only `launch` may start it or connect to it."""
