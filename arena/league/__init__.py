"""A league from its file to its last game: reading it, and the loop that plays and stores it."""
