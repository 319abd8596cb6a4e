"""What is computed from conversations: the contract of a stage, and the registry that every interface reads."""
