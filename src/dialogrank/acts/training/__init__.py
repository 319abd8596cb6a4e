"""Fits and scores dialog-act models. Analysis never imports this package."""
