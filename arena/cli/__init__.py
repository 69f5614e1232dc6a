"""The `arena` command: each module holds the subcommands for one kind of work."""
