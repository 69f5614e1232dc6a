"""The one loop that plays a schedule's games on an executor and stores their records."""
