"""Decisions, action items and key points: the sentences that say what happened."""
