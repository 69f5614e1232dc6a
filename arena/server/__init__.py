"""A league that stays open: both ends of `ArenaService`."""
