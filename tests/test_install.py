"""The wheel, installed in a clean environment and used from outside the checkout."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness.base.version import VERSION
from tests.support.examples import run_examples

ROOT = Path(__file__).parents[1]

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


def clean_env():
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def output_of(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=clean_env(), capture_output=True, text=True, timeout=500)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    # With no `--wheel`, the wheel is built from the source distribution, which tests that too.
    output_of(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT, cwd=folder)
    (wheel,) = folder.glob("*.whl")
    venv = folder / "venv"
    output_of(sys.executable, "-m", "venv", venv, cwd=folder)
    output_of(
        venv / "bin/pip", "install", "--constraint", ROOT / "constraints.txt", f"{wheel}[pytest]", cwd=folder
    )
    return venv


# One test, so that the wheel is installed once however the tests are shared out.
def test_the_installed_wheel_works_from_another_folder(venv, tmp_path):
    def rooms_harness(*args):
        return output_of(venv / "bin/rooms-harness", *args, cwd=tmp_path)

    located = output_of(venv / "bin/python", "-c", "import harness; print(harness.__file__)", cwd=tmp_path)
    package = Path(located.strip()).parent
    assert package.is_relative_to(venv)
    assert files_in(package / "dashboards") == files_in(ROOT / "dashboards")
    assert files_in(package / "scenarios") == files_in(ROOT / "scenarios")

    assert rooms_harness("--version") == f"rooms-harness {VERSION}\n"
    assert "examples:" in rooms_harness("--help")
    listed = [line.split()[0] for line in rooms_harness("scenarios").splitlines()]
    assert listed == sorted(path.stem.replace("_", "-") for path in (ROOT / "scenarios").glob("*.py"))

    assert "PASS: smoke" in rooms_harness("run")
    (report,) = tmp_path.glob("runs/*-smoke/report.html")
    assert "PASS" in report.read_text(encoding="utf-8")

    printed = "".join(run_examples(venv / "bin/python", tmp_path, clean_env()).values())
    assert re.search(r"^points: \S+ \S+ fault: None$", printed, re.MULTILINE)
    assert "PASS: friday" in printed
