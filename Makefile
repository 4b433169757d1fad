PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-all lint bench

run: .venv/has-run
	$(BIN)/flask run

test: .venv/has-dev
	$(BIN)/pytest -n logical --maxprocesses 8 --dist worksteal -m "not external"

test-all: test
	$(BIN)/pytest -n 2 -m external

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

bench: .venv/has-bench
	$(BIN)/python -m bench $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-run: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -r requirements.txt
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -e ".[$*]"
	touch $@
