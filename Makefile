# Each target sets up .venv as far as it needs. Pass options like this: make demo ARGS="--port 9000"
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
PYTEST := $(BIN)/python -m pytest --numprocesses auto --dist loadfile
# A skipped test fails the run.
NO_SKIPS := -p tests.operator.no_skips
SLOW_OR_NEEDS_MORE := browser or postgres or mlflow or slow

.PHONY: demo run manifest doctor test test-rest test-all test-live lint soak bench requirements

demo run manifest doctor: .venv/.runtime
	@$(BIN)/geniebot $@ $(ARGS)

test: .venv/.dev
	$(PYTEST) $(NO_SKIPS) -m "not ($(SLOW_OR_NEEDS_MORE))" $(ARGS)

# What `test` leaves out. This and `test-all` also need Chromium and PostgreSQL's server on this computer.
test-rest: .venv/.mlflow
	$(PYTEST) $(NO_SKIPS) -m "$(SLOW_OR_NEEDS_MORE)" $(ARGS)

test-all: .venv/.mlflow
	$(PYTEST) $(NO_SKIPS) $(ARGS)

# Against the stand-ins, unless GENIEBOT_LIVE_CHANNEL is given. On a real workspace a test may have to be
# skipped, and a traceback could show data.
test-live: .venv/.dev
	$(BIN)/python -m pytest tests/live --quiet $(if $(GENIEBOT_LIVE_CHANNEL),--tb=no -rN,$(NO_SKIPS)) $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: .venv/.dev
	$(BIN)/python -m benchmarks.soak $(ARGS)

bench: .venv/.dev
	$(BIN)/python -m benchmarks.bench $(ARGS)

# Keeps each pin that still fits pyproject.toml. ARGS=--upgrade moves them all.
requirements: | $(BIN)/python
	$(INSTALL) uv
	$(BIN)/uv pip compile pyproject.toml --output-file requirements.txt --quiet --universal \
		--python-version 3.11 --no-annotate --custom-compile-command "make requirements" $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "geniebot needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv .venv || { rm -f $@; exit 1; }

.venv/.runtime: EXTRAS :=
.venv/.dev: EXTRAS := [dev]
.venv/.mlflow: EXTRAS := [dev,mlflow]
.venv/.runtime .venv/.dev .venv/.mlflow: pyproject.toml requirements.txt | $(BIN)/python
	$(INSTALL) --requirement requirements.txt --editable ".$(EXTRAS)"
	@touch $@
