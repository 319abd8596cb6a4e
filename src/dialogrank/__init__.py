"""Conversation analytics: salient terms, unusual conversations and dialog acts."""
