"""Why people get in touch: the themes of a corpus, and the reason that each customer gives."""
