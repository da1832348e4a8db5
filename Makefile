PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

# The tests start hundreds of processes, and each would compile the package anew where a machine sets this.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-slow lint pin

run: $(INSTALLED)
	$(BIN)/rooms-harness run smoke

# Many tests wait on timers or other processes, so four at once suit two cores.
test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 4 --dist worksteal -m "not slow and not docker"

# Every scenario at length, the wheel, and everything that needs Docker.
# Those that only compute need longer than the usual limit while they share the cores.
test-slow: $(INSTALLED)
	$(BIN)/pytest --numprocesses 4 --dist worksteal --timeout 400 -m "slow or docker"

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins the newest versions that pyproject.toml allows.
pin:
	$(PYTHON) -m venv --clear .tools/pin
	.tools/pin/bin/pip install --quiet --editable '.[dev]'
	.tools/pin/bin/pip freeze --exclude-editable > constraints.txt

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	touch $@
