# Each target sets up what it needs in .venv. PYTHON must be 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test lint baseline requirements

demo: $(READY)
	$(BIN)/evalkit demo

test: lint
	$(BIN)/pytest -n auto --dist worksteal -ra

lint: $(READY)-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# The example's baseline, from nothing: an old one would be carried forward.
baseline: $(READY)
	rm -f baselines/baseline.json
	$(BIN)/evalkit run -k 20 --save-baseline baselines/baseline.json

# Keeps the pins that still fit. `make requirements UPGRADE=--upgrade` moves them all.
requirements: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --extra action --universal --python-version 3.11 --generate-hashes \
		--no-annotate --quiet --custom-compile-command "make requirements" --output-file requirements.txt $(UPGRADE)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: set PYTHON.")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -qq --disable-pip-version-check uv

INSTALL := $(BIN)/uv pip install --quiet --system-certs --python .venv --compile-bytecode --constraint requirements.txt

$(READY): pyproject.toml requirements.txt | $(BIN)/uv
	$(INSTALL) --editable .
	@touch $@

$(READY)-dev: pyproject.toml requirements.txt | $(BIN)/uv
	$(INSTALL) --editable '.[dev,action]'
	@touch $@
