# Each target does its own set-up. Poetry gets an environment of its own inside .venv, so that its
# dependencies and the project's cannot disturb each other.
PYTHON ?= python3
BIN := .venv/bin
POETRY := VIRTUAL_ENV="$(CURDIR)/.venv" .venv/poetry/bin/poetry --no-interaction

.PHONY: demo test lint

demo: .venv/.demo
	$(BIN)/python example.py $(ARGS)

test: .venv/.all
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: .venv/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/.poetry:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(PYTHON) -m venv .venv/poetry
	.venv/poetry/bin/pip install --quiet "poetry>=2.2,<3"
	touch $@

.venv/.demo: .venv/.poetry pyproject.toml poetry.lock
	$(POETRY) install --without dev
	touch $@

.venv/.all: .venv/.poetry pyproject.toml poetry.lock
	$(POETRY) install --all-extras
	touch $@ .venv/.demo
