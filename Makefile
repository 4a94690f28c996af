PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install serve test lint types check format

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt setup.py $(wildcard inference/decoding/backends/cpu/*.[ch])
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

serve: install
	$(BIN)/phraseattn serve $(ARGS)

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# The folders install as one namespace, which mypy sees through these links.
types: install
	mkdir -p build/types/phraseattn
	for package in model inference training service cli; do \
		ln -sfn ../../../$$package build/types/phraseattn/$$package; done
	$(BIN)/mypy --package phraseattn --package scripts --package benchmarks --package studies

check: lint types test

format: install
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
