"""The plain values that pass between layers: leagues, bots, games, records and faults."""
