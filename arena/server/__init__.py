"""A league that stays open: the server's end of `ArenaService`."""
