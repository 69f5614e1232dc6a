"""Three ways to reach a bot (in process, child process, remote) behind one interface."""
