PYTHON ?= python3
BIN := .venv/bin
# An editable install leaves this out, and Python may be set to write no bytecode by itself.
COMPILE := $(BIN)/python -m compileall -q kbq workers migrations

.PHONY: demo quick test lint try-wheel

demo: .venv/installed
	$(BIN)/kbq demo

quick: .venv/installed-dev
	$(BIN)/pytest -n auto -m "not external" tests/integration tests/unit

test: .venv/installed-dev
	$(BIN)/pytest -n auto

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

try-wheel: .venv/installed-dev
	$(BIN)/python -m tests.support.installed

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	$(COMPILE)
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[dev,neural]"
	$(COMPILE)
	touch $@ .venv/installed
