"""`join`: bots in a room that a person has opened."""
