"""From a league file to a checked `League`, and from that to a schedule of games."""
