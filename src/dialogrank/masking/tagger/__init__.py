"""A small network that reads words in order and says which are personal. docs/masking-model.md is its card."""
