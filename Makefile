PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: run test test-slow compat lint format bench constraints

run: $(READY)
	$(BIN)/boltproxy serve $(ARGS)

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow and not compat" $(ARGS)

test-slow: $(READY)
	$(BIN)/pytest -m "slow and not compat" $(ARGS)

# compat and bench require Java 25 and Maven, for the reference Neo4j.
compat: $(READY)
	$(BIN)/pytest -m compat $(ARGS)

bench: $(READY)-bench
	@$(BIN)/python -m benchmarks $(ARGS)
	@$(if $(ARGS),,$(BIN)/python -m benchmarks.history_audit_overhead)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# Pin the installed package versions.
constraints:
	$(BIN)/pip list --format=freeze --exclude boltproxy --exclude pip --exclude setuptools > constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(READY): pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[dev]"
	touch $@

$(READY)-bench: $(READY)
	$(INSTALL) ".[bench]"
	touch $@
