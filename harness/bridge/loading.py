"""Loads a locustfile for our own commands, so that no file that lies around replaces a module of ours."""

import importlib.util
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path

from locust import LoadTestShape, User
from locust.util.load_locustfile import is_shape_class, is_user_class

from harness.base.shipped import shipped, users_folders


def load_locustfile(path: str) -> tuple[dict[str, type[User]], list[LoadTestShape]]:
    """Locust's own would leave the working folder first on the import path, ahead of every late import."""
    file = Path(path).absolute()
    ours = file.parent == shipped("scenarios")
    folders = [str(file.parent)] if ours else [str(file.parent), str(Path.cwd())]
    taken = ours or file.stem in sys.modules or "." in file.stem or importlib.util.find_spec(file.stem)
    name = "locustfile" if taken else file.stem
    loader = SourceFileLoader(name, str(file))
    spec = importlib.util.spec_from_file_location(name, file, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # The file's own imports find its neighbours first, as those of any script do.
    sys.path[:0] = folders
    loader.exec_module(module)
    for folder in folders:
        if folder in sys.path:
            sys.path.remove(folder)
    sys.path += users_folders([file]) if ours else folders
    users = {name: it for name, it in vars(module).items() if is_user_class(it)}
    return users, [it() for it in vars(module).values() if is_shape_class(it)]
