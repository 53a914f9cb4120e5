PYTHON ?= python3
BIN := .venv/bin
# Set-up keeps off standard input and output, so that the demo can be piped.
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt </dev/null >&2

.PHONY: demo test chaos lint installs interop bench lock

demo: .venv/has-product
	@$(BIN)/phasegate demo $(ARGS)

test: .venv/has-tools
	$(BIN)/pytest --numprocesses auto $(ARGS)

chaos: .venv/has-tools
	CHAOS=long $(BIN)/pytest tests/chaos --numprocesses auto -o faulthandler_timeout=7200 $(ARGS)

lint: .venv/has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

installs: | $(BIN)/python
	$(BIN)/python .ci/installs.py

interop: .venv/has-tools
	interop/isolate $(BIN)/pytest interop --verbose $(ARGS)

bench: .venv/has-product
	@$(BIN)/python -m benchmarks $(if $(PEER),--peer $(PEER)) $(ARGS)

lock: $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	echo "# The versions that make installs. Renew them with: make lock" > constraints.txt
	$(BIN)/uv pip compile --quiet pyproject.toml --extra dev --universal --python-version 3.15 \
		--no-header --no-annotate >> constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "Needs Python 3.15 or later. Try: make PYTHON=python3.15")'
	@$(PYTHON) -m venv .venv

.venv/has-product: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing phasegate into .venv" >&2
	@$(INSTALL) --editable .
	@touch $@

.venv/has-tools: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing phasegate and its test tools into .venv" >&2
	@$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/has-product
