"""Why a table, or one action at it, came to nothing."""


class TableEnded(Exception):
    """The table cannot go on. The message says why."""


class StrategyFailed(Exception):
    """A strategy raised an exception or chose an illegal action. The message names its file and line."""


class ActionInDoubt(Exception):
    """An action got no answer, so it may or may not have been played. The bot's next view tells."""


class BotsRemoved(TableEnded):
    """The room's host has removed the last of the bots."""
