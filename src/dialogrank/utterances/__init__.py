"""Utterances: the transcript as people read it, in stretches of one speaker's words."""
