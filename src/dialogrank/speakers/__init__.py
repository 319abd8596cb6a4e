"""How each speaker took part: talk time, pace, acts, interruptions, questions. docs/report.md defines the measures."""
