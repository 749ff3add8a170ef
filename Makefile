PYTHON ?= python3
BIN := .venv/bin
# Extra arguments, as in: make run ARGS="--port 8080"
ARGS ?=
PYTEST := $(BIN)/python -m pytest --numprocesses auto
# Of the browser tests, only those with a real worker learn from another database and broker.
ON_POSTGRES := database and (real_worker or not browser)

# Otherwise each of the many processes that tests start would compile the project again.
unexport PYTHONDONTWRITEBYTECODE

.NOTPARALLEL:
.PHONY: run install install-test test test-all test-slow lint bench

run: install
	exec $(BIN)/aedweb serve $(ARGS)

install: .venv/.installed

install-test: .venv/.installed-test

test: .venv/.installed-test
	$(PYTEST) --dist worksteal -m "not slow" $(ARGS)

test-all: test test-slow

# PostgreSQL comes first, so that a missing server is named at once.
test-slow: .venv/.installed-test
	$(BIN)/python -m tests.support.services $(PYTEST) --dist loadfile -m "$(ON_POSTGRES)" $(ARGS)
	$(PYTEST) --dist loadfile -m slow $(ARGS)

lint: .venv/.installed-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed-test
	$(BIN)/python -m benchmarks.compare $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info[:2] <= (3, 13) or sys.exit(\
	"aedweb needs Python 3.11 to 3.13. Name one, as in: make run PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/python -m pip install --disable-pip-version-check --editable .
	$(BIN)/python -m compileall -q aedweb detection
	touch $@

.venv/.installed-test: pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/python -m pip install --disable-pip-version-check --editable ".[test]"
	touch .venv/.installed $@
