PYTHON ?= python3
BIN := .venv/bin
OUT ?= runs/demo

# The demo's and the tests' models are tiny. More threads gain little, and stall on a busy machine.
ONE_THREAD := OMP_NUM_THREADS=1
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile

.PHONY: install demo test test-slow lint docs

install: .venv/installed

.venv/installed: setup.cfg pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable '.[dev]'
	touch $@

demo: install
	$(ONE_THREAD) $(BIN)/craftzoo run demo --out $(OUT)

test: install
	$(ONE_THREAD) $(PYTEST)

test-slow: install
	$(ONE_THREAD) $(PYTEST) -m slow

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/mkdocs build --strict
