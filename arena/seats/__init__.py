"""Ways to reach a bot, behind one interface: in process, in a child, sandboxed, or remote."""
