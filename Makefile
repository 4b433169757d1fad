PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-all coverage lint docs bench requirements

run: .venv/has-run
	$(BIN)/flask run

test: .venv/has-dev
	$(BIN)/pytest -n logical --maxprocesses 8 --dist worksteal -m "not external"

# These tests often wait for a server, so three workers suit two cores.
test-all: test
	$(BIN)/pytest -n 3 --dist worksteal -m external

coverage: export PYTEST_ADDOPTS = --cov --cov-report term --cov-report html
coverage: test

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

docs: .venv/has-docs
	$(BIN)/mkdocs serve

bench: .venv/has-bench
	$(BIN)/python -m bench $(ARGS)

# This needs only uv, so that it works when the old pins no longer install.
requirements: | .venv/bin/pip
	$(BIN)/pip install --quiet uv
	printf '%s\n' '-e .[passkeys,pictures]' pytest | $(BIN)/uv pip compile - --quiet --upgrade --universal \
		--python-version 3.11 --no-annotate --custom-compile-command 'make $@' -o requirements.txt

.venv/bin/pip:
	$(PYTHON) -m venv .venv

.venv/has-run: pyproject.toml requirements.txt | .venv/bin/pip
	.venv/bin/pip install --quiet -r requirements.txt
	touch $@

.venv/has-%: pyproject.toml requirements.txt | .venv/bin/pip
	.venv/bin/pip install --quiet -r requirements.txt -e ".[$*]"
	touch $@
