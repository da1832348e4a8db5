"""The `rooms-harness` command. Each subcommand imports what it needs when it runs, so that help is quick."""

from harness.commands.main import main

__all__ = ["main"]
