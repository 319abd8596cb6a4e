"""Helpers for numpy and Arrow arrays, which know nothing of conversations."""
