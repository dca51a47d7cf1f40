PYTHON ?= python3
BIN := .venv/bin
FORGE := .toolchain/forge

.PHONY: demo test test-slow lint format slither mutate wheel-check bench contracts clean

demo: .venv/.installed
	$(BIN)/fedledger demo --home .demo

test: .venv/.developing .toolchain/solc
	$(BIN)/pytest -n 2 --dist loadfile
	FOUNDRY_PROFILE=test $(FORGE) test

test-slow: .venv/.developing .toolchain/solc
	$(BIN)/pytest -m slow -n 2 --dist loadfile

lint: .venv/.developing .toolchain/solc
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(FORGE) fmt --check
	$(BIN)/python tools/solidity.py check

format: .venv/.developing .toolchain/solc
	$(BIN)/ruff format
	$(BIN)/ruff check --fix
	$(FORGE) fmt

slither: .toolchain/solc .toolchain/slither/bin/slither
	PATH="$(CURDIR)/.toolchain:$$PATH" .toolchain/slither/bin/slither . --disallow-partial

mutate: .venv/.developing .toolchain/solc
	$(BIN)/python tools/mutate.py $(COUNT)

wheel-check: .venv/.developing
	PYTHON=$(PYTHON) tools/check_wheel.sh

bench: .venv/.developing
	$(BIN)/python -m benchmarks $(ONLY)

contracts: .toolchain/solc
	$(BIN)/python tools/solidity.py build

clean:
	rm -rf .venv .toolchain .forge .demo build dist

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.developing: .venv/.installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

.toolchain/solc: tools/solidity.py tools/solc.js | .venv/.developing
	$(BIN)/python tools/solidity.py setup

# Apart from the rest, since Slither needs an older web3.
.toolchain/slither/bin/slither: | .toolchain/solc
	$(PYTHON) -m venv .toolchain/slither
	.toolchain/slither/bin/pip install --quiet --constraint constraints.txt slither-analyzer
