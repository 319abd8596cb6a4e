"""Rebuilds the tagger: `python -m dialogrank.masking.training CORPORA`."""
