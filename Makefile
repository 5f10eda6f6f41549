PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e

.PHONY: demo test quick bench image-test constraints

demo: .venv/product
	$(BIN)/rewp demo --open $(ARGS)

test: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	$(BIN)/pytest -n 3 --dist worksteal $(ARGS)

quick: .venv/test
	$(BIN)/ruff check .
	$(BIN)/pytest -n 2 tests/common tests/engine tests/decoders tests/test_layers.py $(ARGS)

bench: .venv/bench
	$(BIN)/python benchmarks/run_all.py $(ARGS)

image-test: .venv/test
	REWP_TEST_IMAGE=1 $(BIN)/pytest tests/docker

# Pins the newest versions that work together.
constraints:
	$(PYTHON) -m venv --clear build/pins
	build/pins/bin/python -m pip install --quiet ".[test]"
	build/pins/bin/python -m pip freeze --exclude rewp > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/test .venv/bench: .venv/%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[$*]"
	touch $@
