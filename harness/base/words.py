"""Numbers in sentences."""


def counted(number: int, noun: str) -> str:
    """For a noun whose plural adds an s."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
