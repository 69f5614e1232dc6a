"""The entrant's end of `ArenaService`."""
