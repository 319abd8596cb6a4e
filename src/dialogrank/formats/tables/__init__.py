"""Tables of words or turns: one module for each way of storing them, and the rules that they share."""
