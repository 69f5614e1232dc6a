"""One game: its clocks, its faults and its record."""
