"""What people look at in a terminal: tables, and the live display of a running league."""
