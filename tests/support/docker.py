"""Real containers for tests, where no image can be pulled: a base from debootstrap, then our own."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from filelock import FileLock

from harness.target.embedded import reserve_port
from tests.support.prometheus import program

ROOT = Path(__file__).parents[2]
CONSTRAINTS = ROOT / "constraints.txt"
DEBIAN_BASE = "rooms-harness-test-debian:bookworm"
BUILD_TIMEOUT_S = 800


def run(*command, env=None, timeout=BUILD_TIMEOUT_S):
    done = subprocess.run(
        command, env={**os.environ, **(env or {})}, capture_output=True, text=True, timeout=timeout
    )
    assert done.returncode == 0, f"{command} failed:\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout.strip()


def succeeds(*command):
    return (
        bool(shutil.which(command[0]))
        and not subprocess.run(command, capture_output=True, timeout=60).returncode
    )


@cache
def compose_command():
    """Skips the test unless there is an engine and Compose v2."""
    if not succeeds("docker", "info"):
        pytest.skip("needs a running Docker engine")
    if succeeds("docker", "compose", "version"):
        return ("docker", "compose")
    for folder in os.get_exec_path():
        found = shutil.which("docker-compose", path=folder)
        if found and not run(found, "version", "--short").lstrip("v").startswith("1."):
            return (found,)
    pytest.skip("needs `docker compose`, or docker-compose v2 on PATH")


def build_lock():
    return FileLock(Path(tempfile.gettempdir()) / "rooms-harness-test-images.lock", timeout=BUILD_TIMEOUT_S)


def debian_base():
    if succeeds("docker", "image", "inspect", DEBIAN_BASE):
        return DEBIAN_BASE
    if not shutil.which("debootstrap") or os.geteuid() != 0:
        pytest.skip("needs debootstrap, and root to run it, to build a base image")
    with tempfile.TemporaryDirectory() as folder:
        root, archive = Path(folder) / "root", Path(folder) / "root.tar"
        run(
            "debootstrap", "--variant=minbase", "--include=python3,python3-pip,python3-venv", "bookworm", root
        )
        run("tar", "-C", root, "--exclude=*.deb", "-cf", archive, ".")
        run("docker", "import", archive, DEBIAN_BASE)
    return DEBIAN_BASE


def base_image():
    """Debian with wheels of the dependencies, fetched on the host, so that builds on it need no network."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needs = project["project"]["dependencies"] + project["build-system"]["requires"]
    digest = hashlib.sha256(repr(needs).encode() + CONSTRAINTS.read_bytes()).hexdigest()
    tag = f"rooms-harness-test-base:{digest[:12]}"
    if succeeds("docker", "image", "inspect", tag):
        return tag
    debian = debian_base()
    with tempfile.TemporaryDirectory() as context:
        machine = os.uname().machine
        platforms = [f"--platform=manylinux_2_{glibc}_{machine}" for glibc in range(17, 37)]
        wheels = ("--only-binary=:all:", "--python-version=3.11", f"--platform=manylinux2014_{machine}")
        download = (sys.executable, "-m", "pip", "download", *wheels, *platforms, "-d", f"{context}/wheels")
        run(*download, "--constraint", CONSTRAINTS, *needs)
        # With the newest versions on offer too, a build that ignored the constraints would take those.
        run(*download, *needs)
        Path(context, "Dockerfile").write_text(
            f"FROM {debian}\nCOPY wheels /wheels\nENV PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels\n"
        )
        run("docker", "build", "--network=none", "-t", tag, context)
    return tag


@cache
def project_image():
    """The real Dockerfile over today's source. Gives the image's id, which a later build cannot move."""
    compose_command()
    with build_lock():
        base = f"BASE_IMAGE={base_image()}"
        return run(
            "docker", "build", "-q", "--network=none", "--build-arg", base, "-t", "rooms-harness-test", ROOT
        )


def derived_image(name, base, steps, files=()):
    """`steps` are Dockerfile lines, which can copy `files`."""
    with build_lock(), tempfile.TemporaryDirectory() as context:
        for file in files:
            shutil.copy(file, context)
        Path(context, "Dockerfile").write_text("\n".join([f"FROM {base}", *steps, ""]))
        return run("docker", "build", "-q", "--network=none", "-t", f"rooms-harness-test-{name}", context)


@cache
def prometheus_image():
    """This machine's Prometheus, laid out like the public image."""
    compose_command()
    with build_lock():
        base = debian_base()
    steps = [
        "COPY prometheus /bin/",
        "RUN install -d -o nobody /prometheus",
        "USER nobody",
        "WORKDIR /prometheus",
        'ENTRYPOINT ["/bin/prometheus"]',
    ]
    return derived_image("prometheus", base, steps, [program("prometheus")])


@dataclass
class Stack:
    project: str
    env: dict
    files: tuple

    @property
    def command(self):
        """The start of a Compose command line for this stack; it needs `env`."""
        files = [part for file in self.files for part in ("-f", str(file))]
        return (*compose_command(), "-p", self.project, *files)

    def compose(self, *arguments):
        return run(*self.command, *arguments, env=self.env, timeout=300)

    def url(self, service="api", port=4740):
        return f"http://{self.compose('port', service, str(port))}"

    def local(self, port_variable):
        return f"http://127.0.0.1:{self.env[port_variable]}"

    def container(self, service="api"):
        return self.compose("ps", "--all", "-q", service)


@contextmanager
def compose_stack(*services, env=None, overrides=()):
    """Brings up services of the real Compose file, healthy, under a name and on ports of their own."""
    file = ROOT / "docker-compose.dev.yml"
    with ExitStack() as held:
        # Fixed rather than left to the engine, which would choose anew at each restart.
        variables = set(re.findall(r"\$\{(\w+_PORT)", file.read_text()))
        ports = {variable: str(reserve_port(held)) for variable in variables}
        settings = {"ROOMS_IMAGE": project_image(), **ports, **(env or {})}
        stack = Stack(f"rooms-test-{uuid.uuid4().hex[:10]}", settings, (file, *overrides))
        held.callback(stack.compose, "down", "--volumes", "--remove-orphans", "--timeout", "1")
        stack.compose("up", "--detach", "--no-build", "--wait", *services)
        yield stack
