"""Beam transforms over the core, for use in any pipeline."""
