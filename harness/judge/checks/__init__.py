"""The checks, a module for each subject. Importing one declares its checks and registers its functions."""

import importlib
import pkgutil

# Every module here is loaded, so that a new subject needs no other file changed.
for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
