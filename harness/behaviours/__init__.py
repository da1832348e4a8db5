"""What bots do on purpose besides playing: drop, break rules, host and react. They judge nothing."""

import importlib
import pkgutil

from harness.behaviours.behaviour import BEHAVIOURS, behaviour_named

# Every module here is loaded, so that a new one needs no other file changed.
for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

__all__ = ["BEHAVIOURS", "behaviour_named"]
