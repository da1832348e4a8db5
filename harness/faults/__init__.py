"""What bots do besides playing: drop, break rules, host and chat."""
