"""`arena play --web`: a game with a person's seat in a browser."""
