"""Links each question to its answer, or finds that it was left open or was rhetorical."""
