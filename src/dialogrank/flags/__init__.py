"""Rules, and the flags that they raise. docs/attention.md describes a rules file."""
