"""The error for what a user has to put right, in the library and in every command."""


class CannotStart(Exception):
    """Something that the user can put right; the message is one line that names the cause."""


class GameMistake(Exception):
    """A game of the user's went wrong. The message is one line, with the file and the line of its code."""
