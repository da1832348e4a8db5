"""Lets failures be freed by reference counting, since a load generator may rarely run the collector."""


def drop_tracebacks(error: BaseException | None) -> None:
    """Strips the traceback from a library's exception, which we have dealt with, and from its causes.

    A traceback holds its frames, and their variables often hold the exception. That cycle would keep the
    whole request or connection alive. `__context__` is left alone, because it may be an exception that our
    caller is still handling.
    """
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        error.__traceback__ = None
        error = error.__cause__
