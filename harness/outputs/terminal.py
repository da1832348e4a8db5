"""Lines for a terminal."""

from rich.console import Console
from rich.text import Text

from botclients.text import printable


def say(console: Console, text: str, style: str = "") -> None:
    """Prints one line as text, whatever it holds."""
    console.print(Text(printable(text), style=style), soft_wrap=True)
