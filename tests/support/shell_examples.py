"""Finds every command in the manual's shell blocks, and says how it is tried.

A quick one is run. Any other of the product's is read as the product reads it, by `command_reader.py`, which
starts nothing. Each of the rest needs a reason in `NOT_TRIED`.
"""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import trustme

FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
READER = Path(__file__).with_name("command_reader.py")
NOT_SHELL = ("python", "text", "json", "ini")
# Commands that are only read look for these, which commands that are not run would have written.
LEFT_BY_OTHERS = ("api.log", "runs/1-steady", "runs/2-steady", "runs/1-capacity", "runs/2-capacity")

# With the exit code of each. The first that fits decides.
RUN = {
    r"rooms-harness run --defect \S+ --out runs/wrong$": 1,
    r"rooms-harness (judge|replay) runs/wrong": 1,
    r"rooms-harness run ours\.py .*--out runs/ours$": 0,
    r"rooms-harness judge runs/ours ": 0,
    r"rooms-harness (doctor|cleanup) --target localhost:4720$": 0,
    r"python one_hand\.py ": 0,
    r"pytest\b": 0,
}
READ = r"(rooms-harness|locust|python -m harness\.standin) "
NOT_TRIED = {
    r"make (run|test)$|pip install \.$": "it installs or tests the checkout, as these tests do",
    r"python benchmarks/": "it measures for minutes, and is not in the wheel",
    r"docker compose .*docker-compose\.dev\.yml|ROOMS_TARGET=": "it builds an image, and runs until stopped",
    r"docker compose (-p tohe-image |-f compose\.yaml |up |logs )": "it needs the platform",
    r"export TOHE_|Identity__\w+=.* pnpm dev": "it needs the platform",
    r"python -m harness\.standin\.services ": "it serves until stopped; the dependencies scenario starts it",
    r"ROOMS_HARNESS_VECTORS=": "it needs recordings of the platform, which the repository does not hold",
}


@dataclass
class Command:
    place: str
    line: str

    @property
    def exit_code(self):
        """None for one that is not run."""
        return next((code for pattern, code in RUN.items() if re.match(pattern, self.line)), None)

    @property
    def is_read(self):
        return bool(re.match(READ, self.line))

    @property
    def is_accounted_for(self):
        return self.is_read or any(re.match(pattern, self.line) for pattern in (*RUN, *NOT_TRIED))


def commands_in(page):
    text = page.read_text(encoding="utf-8")
    for block in FENCED.finditer(text):
        place = page.name + ":" + str(text.count("\n", 0, block.start()) + 1)
        lines = [re.sub(r"(^|\s)#.*", "", it).strip() for it in block[2].replace("\\\n", " ").splitlines()]
        if block[1] == "console":
            lines = [it.removeprefix("$ ") for it in lines if it.startswith("$ ")]
        elif block[1] == "yaml":
            lines = [it[0] for line in lines if (it := re.search(r"(^|(?<=run: ))rooms-harness .*", line))]
        if block[1] not in NOT_SHELL:
            yield from (Command(place, line) for line in lines if line)


def _words(line, folder):
    """Bash splits the line, so a missing pair of quotes shows as it would to a reader."""
    done = subprocess.run(
        ["bash", "-c", rf"printf '%s\0' {line}"], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0 and done.stdout, f"{line}\n{done.stderr}"
    return done.stdout.split("\0")[:-1]


def read_commands(python, folder, env, commands):
    """One process reads them all, since its imports take most of the time."""
    (folder / "runs").mkdir(exist_ok=True)
    for name in LEFT_BY_OTHERS:
        (folder / name).touch()
    trustme.CA().cert_pem.write_to_path(folder / "ca.pem")
    words = [(it.place, _words(it.line, folder)) for it in commands if it.is_read]
    if words:
        command = [python, "-P", READER, json.dumps(words)]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=150)
        assert done.returncode == 0, done.stdout + done.stderr


def run_commands(python, folder, env, commands, target):
    """Returns what each printed, by its line. `target` takes the place of the servers that they name."""
    printed = {}
    modules = {"rooms-harness": ["-m", "harness"], "pytest": ["-m", "pytest"], "python": []}
    # What a run writes, another page may read.
    for it in sorted(commands, key=lambda it: "--out" not in it.line):
        if it.exit_code is not None:
            program, *words = _words(re.sub(r"localhost:\d+", target, it.line), folder)
            command = [python, *modules[program], *words]
            done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=150)
            said = f"{it.place}: {it.line}\n{done.stdout}{done.stderr}"
            assert (done.returncode, done.stderr) == (it.exit_code, ""), said
            printed[it.line] = done.stdout
    return printed
