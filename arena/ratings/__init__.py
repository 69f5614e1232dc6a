"""Places in, Elo out. Nothing here knows which game was played."""
