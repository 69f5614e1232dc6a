"""The `arena` command: one small module for each subcommand."""
