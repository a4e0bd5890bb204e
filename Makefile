PYTHON ?= python3
BIN := .venv/bin
# Neither uv nor an editable install compiles bytecode, so Python must keep what it compiles.
unexport PYTHONDONTWRITEBYTECODE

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
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable ".[dev,neural]"
	touch $@ .venv/installed
