PYTHON ?= python3
BIN := .venv/bin
FORGE := .toolchain/forge

.PHONY: demo test test-slow lint format contracts wheel-check bench clean

demo: .venv/.installed
	$(BIN)/fedledger demo --home .demo

test: .venv/.developing .toolchain/solc
	$(BIN)/pytest -n 2 --dist loadfile
	$(FORGE) test

test-slow: .venv/.developing
	$(BIN)/pytest -m slow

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
