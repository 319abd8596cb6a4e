"""A stream on one machine: reading, journalling, and publishing each row exactly once."""
