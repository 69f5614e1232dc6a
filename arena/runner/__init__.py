"""Games out, records in: in this process, on this machine's cores, or on a Ray cluster."""
