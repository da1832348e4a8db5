"""Finds every example in the manual, and runs it as a reader would. `shell_examples` has the commands.

The Python examples are saved in one folder. What one holds says how it is run: a scenario by
`rooms-harness run`, tests by pytest, and a script by Python, with a stand-in's address as its argument. One
that only defines things is saved as the module that the page names for it, as in `mine:lowest`. In the end
every function of every example must have been called.

`python -m tests.support.examples [PAGE…]` runs them from the checkout.
"""

import ast
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.support.shell_examples import FENCED, commands_in, read_commands, run_commands
from tests.support.standin import running_standin

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PYTEST_PAGE = ROOT / "docs/pytest.md"
SHORT_RUN = ("--duration", "3s", "--think", "0.05", "--seed", "1")
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


@dataclass
class Example:
    place: str
    code: str
    kind: str  # scenario, tests, script or module
    module: str | None  # None for a module that the page never names


def examples_in(page):
    text = page.read_text(encoding="utf-8")
    for block in FENCED.finditer(text):
        if block[1] == "python":
            line = text.count("\n", 0, block.start()) + 1
            body = ast.parse(block[2]).body
            kind = _kind_of(body)
            saved_as = re.search(r"Save this as `(\w+)\.py`.*\s*\Z", text[: block.start()])
            own = saved_as[1] if saved_as else f"{kind}_{page.stem}_{line}".replace("tests_", "test_")
            module = _module_named(text, body) if kind == "module" else own
            yield Example(f"{page.name}:{line}", block[2], kind, module)


def _kind_of(body):
    if any(isinstance(it, ast.ClassDef) and "TableUser" in map(ast.unparse, it.bases) for it in body):
        return "scenario"
    if any(isinstance(it, FUNCTIONS) and it.name.startswith("test_") for it in body):
        return "tests"
    does_something = any(isinstance(it, ast.Expr) and isinstance(it.value, ast.Call) for it in body)
    return "script" if does_something else "module"


def _module_named(text, body):
    defined = [it.name for it in body if isinstance(it, (*FUNCTIONS, ast.ClassDef))]
    defined += [ast.unparse(it.targets[0]) for it in body if isinstance(it, ast.Assign)]
    return next((module for module, name in re.findall(r"\b(\w+):(\w+)", text) if name in defined), None)


def _marked(example, marks):
    """Returns the code, in which each function removes a file of its own from `marks` when it is called."""
    tree = ast.parse(example.code)
    for function in [it for it in ast.walk(tree) if isinstance(it, FUNCTIONS)]:
        mark = marks / f"{example.place} {function.name}"
        mark.touch()
        removal = ast.parse(f"__import__('pathlib').Path({str(mark)!r}).unlink(missing_ok=True)")
        function.body.insert(ast.get_docstring(function) is not None, removal.body[0])
    return ast.unparse(tree) + "\n"


def _arguments(example, target):
    file = f"{example.module}.py"
    return {
        "scenario": ["-m", "harness", "run", file, *SHORT_RUN],
        "tests": ["-m", "pytest", file],
        "script": [file, target],
    }[example.kind]


def run_examples(python, folder, env, pages=PAGES):
    """Returns what each example printed, by its place, and what each command did, by its line."""
    printed, marks, cwd = {}, folder / "never-called", folder / "manual"
    marks.mkdir()
    cwd.mkdir()
    (cwd / "pytest.ini").write_text(dict(FENCED.findall(PYTEST_PAGE.read_text("utf-8")))["ini"])
    (cwd / "examples").symlink_to(ROOT / "examples")
    examples = [it for page in pages for it in examples_in(page)]
    for example in examples:
        with (cwd / f"{example.module}.py").open("a", encoding="utf-8") as file:
            file.write(_marked(example, marks))
    env = {**env, "ROOMS_HARNESS_CACHE": str(folder / "cache")}
    commands = [it for page in pages for it in commands_in(page)]
    read_commands(python, cwd, env, commands)
    lines = [it.line for it in commands if it.exit_code is not None]
    with running_standin(folder, "--seed", 1) as standin:
        for example in examples:
            # One that a command of the manual runs is not run twice.
            named = "pytest" if example.kind == "tests" else f"{example.module}.py"
            if example.kind != "module" and not any(named in line.split() for line in lines):
                command = [python, *_arguments(example, standin.url)]
                done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=150)
                assert (done.returncode, done.stderr) == (0, ""), (
                    f"{example.place}\n{done.stdout}{done.stderr}"
                )
                printed[example.place] = done.stdout
        printed |= run_commands(python, cwd, env, commands, standin.url)
    never_called = sorted(it.name for it in marks.iterdir())
    assert not never_called, f"no example calls {never_called}"
    return printed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        pages = [Path(it) for it in sys.argv[1:]] or PAGES
        outputs = run_examples(sys.executable, Path(scratch), os.environ | {"PYTHONPATH": str(ROOT)}, pages)
    for place, output in outputs.items():
        print(f"== {place}\n{output}")
