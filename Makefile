# Every target makes the virtual environment that it needs. Choose the interpreter with PYTHON=python3.13.
PYTHON ?= python3
VENV ?= .venv
TRIALS ?= 200
BIN := $(VENV)/bin
LOWEST := $(VENV)/lowest
SHORT_SET := tests/paper tests/test_docs.py tests/cli tests/kernels tests/runner/executors tests/store \
	tests/study tests/tables tests/viz/test_plots.py tests/viz/test_report.py

# Modules are compiled as they are first imported, and once for all the processes that tests start.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: paper gallery guides docs schema test test-all test-lowest test-generic lint bench faults trials

paper: $(VENV)/.has-core
	$(BIN)/cvdist paper

gallery: $(VENV)/.has-sklearn
	$(BIN)/python -m jobs.gallery.build

guides: $(VENV)/.has-sklearn
	$(BIN)/python -m jobs.guides.build

# The manual as a site, at build/docs/index.html. Any warning, such as a broken link, fails it.
docs: $(VENV)/.has-docs
	$(BIN)/python -m sphinx --quiet --fail-on-warning --fresh-env docs build/docs

test: ONLY = -m "not slow"
test test-all: $(VENV)/.has-test
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder $(ONLY)

# A short set that calls every library, on the lowest versions that pyproject.toml declares.
test-lowest: $(LOWEST)/.is-made
	$(LOWEST)/bin/pytest -n 2 --dist loadfile --no-loadscope-reorder -m "not slow" $(SHORT_SET)

# The kernels as they are compiled for a CPU with no vector extensions.
test-generic: $(VENV)/.has-test
	NUMBA_CPU_NAME=generic $(BIN)/pytest tests/kernels tests/models/learners

lint: $(VENV)/.has-test $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.has-test $(VENV)/.has-bench
	$(BIN)/python -m tests.benchmarks $(SECTIONS)

faults: $(VENV)/.has-test
	$(BIN)/python -m tests.benchmarks.faults $(TRIALS)
	EVERY_SCHEDULER=1 $(BIN)/pytest tests/runner/jobs
	$(BIN)/python -m tests.benchmarks.bucket_faults

schema: $(VENV)/.has-test
	$(BIN)/python -m cvdist.study.editors
	$(BIN)/python -m tests.test_public_surface

trials: $(VENV)/.has-test
	$(BIN)/python -m tests.benchmarks.errors
	$(BIN)/python -m tests.benchmarks.stopping
	$(BIN)/python -m tests.benchmarks.sizes

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "cvdist needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --no-compile --editable ".$(if $(filter core,$*),,[$*])"
	@touch $@

# pip cannot choose the lowest versions, and uv can.
$(LOWEST)/.is-made: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable ".[test]"
	@touch $@
