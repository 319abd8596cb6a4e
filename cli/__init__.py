"""The `dialogrank` command."""
