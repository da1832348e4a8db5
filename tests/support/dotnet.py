"""The real ASP.NET Core hub under tests/hub: built once into the user's cache, then run as a process."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import filelock
import platformdirs
import pytest

SOURCES = [
    Path(__file__).parents[1] / "hub" / name
    for name in ("Program.cs", "Health.cs", "hub.csproj", "nuget.config")
]
QUIET = {
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_NOLOGO": "1",
    "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1",
    "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false",
    "DOTNET_EnableDiagnostics": "0",
}


def built_hub():
    if shutil.which("dotnet") is None:
        pytest.skip("needs the .NET 10 SDK: dotnet is not on PATH")
    cache = platformdirs.user_cache_path("rooms-harness-tests", ensure_exists=True)
    out = cache / hashlib.sha256(b"".join(source.read_bytes() for source in SOURCES)).hexdigest()[:16]
    with filelock.FileLock(cache / "build.lock", timeout=170), tempfile.TemporaryDirectory(dir=cache) as work:
        if not out.exists():
            for source in SOURCES:
                shutil.copy(source, work)
            command = ["dotnet", "build", "-c", "Release", "-o", "out", "--disable-build-servers"]
            build = subprocess.run(
                command, cwd=work, env=os.environ | QUIET, capture_output=True, text=True, timeout=150
            )
            assert build.returncode == 0, build.stdout + build.stderr
            Path(work, "out").rename(out)
    return out / "hub.dll"


class RealHub:
    """Has the same `url`, `process` and `restart()` as a running stand-in."""

    def __init__(self, folder, env):
        self.url = "http://127.0.0.1:0"
        self.process = None
        self._program = built_hub()
        self.log = folder / "hub.log"
        self._env = os.environ | QUIET | {"DOTNET_hostBuilder__reloadConfigOnChange": "false"} | env

    def restart(self):
        self.stop()
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["dotnet", self._program, "--urls", self.url],
                cwd=self.log.parent,
                env=self._env,
                stdout=log,
                stderr=log,
            )
        deadline = time.monotonic() + 60
        while not (listening := re.search(r"Now listening on: (\S+)\n", self.log.read_text())):
            assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.02)
        self.url = listening[1]

    def stop(self):
        if self.process is not None:
            self.process.kill()  # SIGTERM can take 30 s
            self.process.wait()


@contextmanager
def running_hub(folder, *, env=None):
    hub = RealHub(folder, env or {})
    try:
        hub.restart()
        yield hub
    finally:
        hub.stop()
