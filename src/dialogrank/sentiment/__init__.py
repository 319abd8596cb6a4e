"""How each utterance and each speaker sounds, from -1 to 1. docs/attention.md describes the model."""
