"""The page: live standings and replays in a browser."""
