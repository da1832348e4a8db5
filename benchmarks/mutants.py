"""Do the tests of the judge and the verdict notice small mistakes? Makes each in turn, and lists survivors.

It works on a temporary copy of the sources. The tests are collected once, and a forked process then swaps one
function's code and runs the tests that reach the changed statement, so a decorated function is no different
from any other. Code that runs on import is changed in the copy instead, and imported afresh.

Docstrings, messages, annotations, assertions and the options of a class (`frozen`, `slots`) are not changed.
"""

import argparse
import ast
import gc
import importlib
import os
import pickle
import random
import resource
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = ("judge", "verdict")
COPIED = ("botclients", "harness", "scenarios", "tests")
HEAVY = ("aiohttp", "msgspec", "isal.igzip", "botclients.rooms", "botclients.games", "botclients.tienlen")
# These are CPU times, so that a busy machine kills no mutant. A test also gets the time that it took traced.
SPARE_S = 5
LONGEST_TEST_S = 600
MOST_MEMORY = 2 * 2**30

SWAPS: dict[type, tuple[type, ...]] = {
    ast.Lt: (ast.LtE, ast.GtE),
    ast.LtE: (ast.Lt, ast.Gt),
    ast.Gt: (ast.GtE, ast.LtE),
    ast.GtE: (ast.Gt, ast.Lt),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
    ast.In: (ast.NotIn,),
    ast.NotIn: (ast.In,),
    ast.And: (ast.Or,),
    ast.Or: (ast.And,),
    ast.Add: (ast.Sub,),
    ast.Sub: (ast.Add,),
    ast.Mult: (ast.Div,),
    ast.Div: (ast.Mult,),
    ast.Mod: (ast.FloorDiv,),
    ast.Pow: (ast.Mult,),
    ast.BitOr: (ast.BitAnd,),
    ast.BitAnd: (ast.BitOr,),
}
OPPOSITES = {"min": "max", "max": "min", "any": "all", "all": "any"}


@dataclass(frozen=True)
class Mutant:
    file: str
    line: int
    lines: range  # of its statement
    function: ast.FunctionDef | None  # the outermost whose body it is in
    path: tuple[tuple[str, int | None], ...]  # from the module down to the node
    replacement: ast.AST
    words: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.words}"


def altered(node: ast.AST, **fields: object) -> Any:
    other = copy(node)
    vars(other).update(fields)
    return other


def replacements(node: ast.AST, field: str, in_function: bool) -> Iterator[ast.AST]:
    match node:
        case ast.Compare(ops=ops):
            for index, op in enumerate(ops):
                for other in SWAPS[type(op)]:
                    yield altered(node, ops=[*ops[:index], other(), *ops[index + 1 :]])
        case ast.BoolOp(op=op) | ast.BinOp(op=op) | ast.AugAssign(op=op):
            yield from (altered(node, op=other()) for other in SWAPS.get(type(op), ()))
        case ast.UnaryOp(op=ast.Not() | ast.USub(), operand=operand):
            yield operand
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value) | float(value)):
            yield ast.Constant(value + 1)
        case ast.Constant(value=str(value)) if field == "comparators":
            yield ast.Constant(f"not {value}")
        case ast.Call(func=ast.Name(id=name)) if name in OPPOSITES:
            yield altered(node, func=ast.Name(OPPOSITES[name], ast.Load()))
        case ast.Call(func=ast.Name(id="on" | "explains")) if field == "decorator_list":
            yield ast.parse("lambda unregistered: unregistered", mode="eval").body
        case ast.Return(value=ast.expr() as value) if not isinstance(value, ast.Constant):
            yield ast.Return(ast.Constant(None))
    if field in ("test", "ifs") and not isinstance(node, ast.Compare | ast.UnaryOp):
        yield ast.UnaryOp(ast.Not(), node)
    if in_function and can_be_dropped(node):
        yield ast.Pass()


def can_be_dropped(node: ast.AST) -> bool:
    """Dropping the assignment of a local name would only raise NameError, which any test notices."""
    match node:
        case ast.Assign(targets=targets):
            return any(isinstance(it, ast.Attribute | ast.Subscript) for t in targets for it in ast.walk(t))
        case ast.Expr(value=value):
            return not isinstance(value, ast.Constant)
        case ast.Return(value=value):
            return value is None
    return isinstance(node, ast.AugAssign | ast.Delete | ast.Raise | ast.Break | ast.Continue)


def is_left_alone(parent: ast.AST, field: str, node: ast.AST) -> bool:
    return (
        field in ("annotation", "returns")
        or isinstance(node, ast.JoinedStr | ast.Assert)
        or (isinstance(parent, ast.ClassDef) and field != "body")
    )


def mutants_in(file: str) -> Iterator[Mutant]:
    def walk(parent: ast.AST, path: tuple, lines: range, function: Any) -> Iterator[Mutant]:
        for field, value in ast.iter_fields(parent):
            inside = function
            if inside is None and isinstance(parent, ast.FunctionDef) and field == "body":
                inside = parent
            for index, node in enumerate(value) if isinstance(value, list) else [(None, value)]:
                if not isinstance(node, ast.AST) or is_left_alone(parent, field, node):
                    continue
                here = (*path, (field, index))
                span = range(node.lineno, node.end_lineno + 1) if isinstance(node, ast.stmt) else lines
                for other in replacements(node, field, inside is not None):
                    words = f"{ast.unparse(node):.70}  ->  {ast.unparse(other):.70}".replace("\n", " ")
                    yield Mutant(file, node.lineno, span, inside, here, other, words)
                yield from walk(node, here, span, inside)

    return walk(ast.parse(Path(file).read_text()), (), range(0), None)


def mutated(mutant: Mutant) -> ast.Module:
    tree = node = ast.parse(Path(mutant.file).read_text())
    for field, index in mutant.path[:-1]:
        node = getattr(node, field) if index is None else getattr(node, field)[index]
    field, index = mutant.path[-1]
    if index is None:
        setattr(node, field, mutant.replacement)
    else:
        getattr(node, field)[index] = mutant.replacement
    return ast.fix_missing_locations(tree)


def forked(work: Callable[[], object]) -> Any:
    """Returns what `work` returns in a process of its own, or None if that process fails."""
    reader, writer = os.pipe()
    sys.stdout.flush()
    if not (child := os.fork()):
        try:
            resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
            with os.fdopen(writer, "wb") as pipe:
                pickle.dump(work(), pipe)
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    return pickle.loads(answer) if answer else None


def trace_lines(package: str, reached: set[tuple[str, int]]) -> None:
    folder = str(Path.cwd() / "harness" / package)
    prefix = len(str(Path.cwd())) + 1

    def on_line(frame: Any, *_: object) -> object:
        reached.add((frame.f_code.co_filename[prefix:], frame.f_lineno))
        return on_line

    sys.settrace(lambda frame, *_: on_line if frame.f_code.co_filename.startswith(folder) else None)


def with_tests(places: list[str], work: Callable[[dict[str, pytest.Item]], object]) -> object:
    """Collects the tests and hands them to `work`. Returns None if they cannot be collected."""
    results = []

    class Plugin:
        def pytest_runtestloop(self, session: pytest.Session) -> bool:
            sys.settrace(None)
            if not session.testsfailed:
                results.append(work({item.nodeid: item for item in session.items}))
            return True

    quiet = os.open(os.devnull, os.O_WRONLY)
    os.dup2(quiet, 1)
    options = "-s --assert=plain --tb=no -p no:cacheprovider -p no:logging -p no:faulthandler"
    folders = ["--confcutdir=tests/harness", "--basetemp=scratch"]
    pytest.main([*options.split(), "-m", "not slow", *folders, *places], plugins=[Plugin()])
    return results[0] if results else None


def first_failure(tests: dict[str, pytest.Item], order: list[str], seconds: dict[str, float]) -> str:
    """Returns "" if all pass. A test that takes too long ends the process."""
    for name in order:
        signal.setitimer(signal.ITIMER_PROF, SPARE_S + seconds.get(name, LONGEST_TEST_S))
        if name not in tests or any(it.failed for it in runtestprotocol(tests[name], log=False)):
            return name
    return ""


class Trial:
    """The mutants of one package, against its tests."""

    def __init__(self, package: str, places: list[str] | None) -> None:
        self.package = package
        self.places = places or [f"tests/harness/{package}"]
        self.on_import: set[tuple[str, int]] = set()
        self.reached: dict[str, set[tuple[str, int]]] = {}  # by test
        self.seconds: dict[str, float] = {}
        self.killers: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)  # by file, with the line

    def measure(self) -> "Trial | str | None":
        """Runs the tests on the sources as they are. Returns the name of one that fails, if one does."""

        def run(tests: dict[str, pytest.Item]) -> Trial | str:
            for name in tests:
                began = time.process_time()
                trace_lines(self.package, self.reached.setdefault(name, set()))
                if first_failure(tests, [name], {}):
                    return name
                self.seconds[name] = time.process_time() - began
            return self

        trace_lines(self.package, self.on_import)
        return with_tests(self.places, run)

    def needs_import(self, mutant: Mutant) -> bool:
        if (function := mutant.function) is None:
            return True
        body = range(function.body[0].lineno, function.end_lineno + 1)
        return any((mutant.file, line) in self.on_import for line in body)

    def likeliest_first(self, mutant: Mutant) -> list[str]:
        """Tests that killed a mutant nearby, and then the quickest of those that reach this one."""
        near = {(mutant.file, line) for line in mutant.lines}
        if self.needs_import(mutant):
            files = {name: {file for file, _ in lines} for name, lines in self.reached.items()}
            names = sorted(files, key=lambda name: (mutant.file not in files[name], self.seconds[name]))
        else:
            names = sorted((it for it, lines in self.reached.items() if near & lines), key=self.seconds.get)
        killers = sorted(self.killers[mutant.file], key=lambda it: abs(it[0] - mutant.line))
        return list(dict.fromkeys([*(name for _, name in killers if name in names), *names]))

    def survives(self, mutant: Mutant, attempt: Callable[[list[str]], object]) -> bool:
        killer = forked(partial(attempt, self.likeliest_first(mutant)))
        if killer:
            self.killers[mutant.file].append((mutant.line, killer))
        elif killer == "":
            print(mutant, file=sys.stderr, flush=True)
        return killer == ""

    def swap_functions(self, mutants: list[Mutant], tests: dict[str, pytest.Item]) -> tuple[int, Any]:
        functions = defaultdict(list)
        for it in gc.get_objects():
            if type(it) is FunctionType:
                functions[it.__code__.co_filename, it.__code__.co_firstlineno].append(it)
        gc.freeze()

        def attempt(mutant: Mutant, order: list[str]) -> str:
            file = str(Path.cwd() / mutant.file)
            line = min(it.lineno for it in (mutant.function, *mutant.function.decorator_list))
            code = next(
                it for it in codes(compile(mutated(mutant), file, "exec")) if it.co_firstlineno == line
            )
            for function in functions[file, line]:
                function.__code__ = code
            return first_failure(tests, order, self.seconds)

        return sum(self.survives(it, partial(attempt, it)) for it in mutants), self.killers

    def import_afresh(self, mutant: Mutant, order: list[str]) -> object:
        Path(mutant.file).write_text(ast.unparse(mutated(mutant)))
        # Compiled files are told apart by size and whole seconds, which two mutants can share.
        Path(importlib.util.cache_from_source(mutant.file)).unlink(missing_ok=True)
        sys.dont_write_bytecode = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # pytest prints the traceback of a failed import
        signal.setitimer(signal.ITIMER_PROF, 4 * SPARE_S)
        return with_tests(self.places, lambda tests: first_failure(tests, order, self.seconds))

    def count_survivors(self, mutants: list[Mutant]) -> int:
        swap = partial(self.swap_functions, [it for it in mutants if not self.needs_import(it)])
        survivors, self.killers = forked(partial(with_tests, self.places, swap))
        for mutant in filter(self.needs_import, mutants):
            source = Path(mutant.file).read_text()
            survivors += self.survives(mutant, partial(self.import_afresh, mutant))
            Path(mutant.file).write_text(source)
        return survivors


def codes(code: CodeType) -> Iterator[CodeType]:
    for it in code.co_consts:
        if isinstance(it, CodeType):
            yield it
            yield from codes(it)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("paths", nargs="*", help="only files whose path holds one of these, such as verdict/")
    parser.add_argument("--sample", type=int, metavar="N", help="only so many mutants, drawn at random")
    parser.add_argument("--seed", type=int, default=1, metavar="S", help="default: %(default)s")
    parser.add_argument("--tests", nargs="+", metavar="PATH", help="only these tests, which is much quicker")
    parser.add_argument("--again", type=Path, metavar="FILE", help="only the survivors that this file lists")
    flags = parser.parse_args()
    listed = set(flags.again.read_text().splitlines()) if flags.again else None
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    sys.dont_write_bytecode = False
    with tempfile.TemporaryDirectory(prefix="mutants-") as folder:
        for name in COPIED:
            shutil.copytree(ROOT / name, Path(folder, name), ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(ROOT / "pyproject.toml", folder)
        os.chdir(folder)
        sys.path.insert(0, str(Path.cwd()))
        for name in HEAVY:
            importlib.import_module(name)
        files = [str(it) for name in PACKAGES for it in sorted(Path("harness", name).rglob("*.py"))]
        chosen = [file for file in files if not flags.paths or any(part in file for part in flags.paths)]
        mutants = [mutant for file in chosen for mutant in mutants_in(file)]
        mutants = [it for it in mutants if listed is None or str(it) in listed]
        print(f"There are {len(mutants)} mutants. Survivors go to standard error.")
        if flags.sample is not None and flags.sample < len(mutants):
            drawn = random.Random(flags.seed).sample(range(len(mutants)), flags.sample)
            mutants = [mutants[index] for index in sorted(drawn)]
        for package, total in Counter(Path(it.file).parts[1] for it in mutants).items():
            began, trial = time.monotonic(), forked(Trial(package, flags.tests).measure)
            if not isinstance(trial, Trial):
                print(f"The tests of {package} fail with no mutant: {trial or 'they cannot be collected'}")
                return 2
            survived = trial.count_survivors([it for it in mutants if Path(it.file).parts[1] == package])
            print(
                f"{package}: {total - survived} killed, {survived} survived, {total} in all "
                f"({1 - survived / total:.1%} killed, in {time.monotonic() - began:.0f} s)"
            )
    return 0


if __name__ == "__main__":
    sys.exit(main())
