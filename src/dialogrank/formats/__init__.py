"""Transcript files, tables and live messages, read into records. `reading` is the way in."""
