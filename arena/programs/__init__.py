"""From a bot's name, file, command or address to its code and its version."""
