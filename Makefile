export PYTHON ?= python3
OLD_PYTHON ?= python3.11
BIN := .venv/bin
FORGE := .toolchain/forge

.PHONY: install demo test test-slow lint format slither mutate wheel-check bench contracts clean
.DEFAULT_GOAL := demo

# Where Python may not write bytecode by itself, every process would compile the source again.
install: .venv/.installed
	$(BIN)/python -m compileall -q fedledger auditor contracts coordinator storage trainer verifier

demo: install
	$(BIN)/fedledger demo --home .demo

test: install .venv/.developing .toolchain/solc
	$(BIN)/pytest -n 2 --dist loadfile
	FOUNDRY_PROFILE=test $(FORGE) test

test-slow: install .venv/.developing .toolchain/solc
	$(BIN)/pytest -m slow -n 2 --dist loadfile

lint: .venv/.developing .toolchain/solc
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(FORGE) fmt --check
	$(BIN)/python tools/solidity.py check
	$(BIN)/python tools/reference.py | diff docs/reference.md -

format: .venv/.developing .toolchain/solc
	$(BIN)/ruff format
	$(BIN)/ruff check --fix
	$(FORGE) fmt
	$(BIN)/python tools/reference.py > docs/reference.md

slither: .toolchain/solc .toolchain/slither/bin/slither
	PATH="$(CURDIR)/.toolchain:$$PATH" .toolchain/slither/bin/slither . --disallow-partial

mutate: .venv/.developing .toolchain/solc
	$(BIN)/python tools/mutate.py $(COUNT)

wheel-check: .venv/.developing
	tools/check_wheel.sh

bench: install .venv/.developing .toolchain/0.1.0/bin/fedledger
	$(BIN)/python -m benchmarks $(ONLY)

contracts: .toolchain/solc
	$(BIN)/python tools/solidity.py build

clean:
	rm -rf .venv .toolchain .forge .demo build dist

.venv/.installed: pyproject.toml constraints.txt
	tools/install.sh .venv --editable .
	touch $@

.venv/.developing: .venv/.installed
	tools/install.sh .venv --editable '.[dev]'
	touch $@

.toolchain/solc: tools/solidity.py tools/solc.js | .venv/.developing
	$(BIN)/python tools/solidity.py setup

# Apart from the rest, since Slither needs an older web3.
.toolchain/slither/bin/slither: | .toolchain/solc
	tools/install.sh .toolchain/slither slither-analyzer

# The benchmarks run the first release beside this one. Its coincurve has no build for Python 3.14.
.toolchain/0.1.0/bin/fedledger: | .toolchain/solc
	CONSTRAINTS=/dev/null PYTHON=$(OLD_PYTHON) tools/install.sh .toolchain/0.1.0 'git+file://$(CURDIR)@a3adab2'
