"""Where games are played: in this process, on threads, or on Ray."""
