"""What follows from stored games: standings, marks, statistics, reviews and the audit."""
