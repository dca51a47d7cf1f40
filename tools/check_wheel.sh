#!/usr/bin/env bash
# Installs the built wheel outside the checkout, imports every module, and runs the demo.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$root/.venv/bin/python" -m build --outdir "$scratch" "$root" > "$scratch/build.log" 2>&1 || { cat "$scratch/build.log"; exit 1; }
cd "$scratch"
"${PYTHON:-python3}" -m venv venv
venv/bin/pip install --quiet --no-cache-dir --constraint "$root/constraints.txt" ./*.whl
venv/bin/fedledger network install
venv/bin/python - <<'PYTHON'
import importlib, pkgutil, sys
import fedledger

assert fedledger.__file__.startswith(sys.prefix), fedledger.__file__
for module in pkgutil.walk_packages(fedledger.__path__, "fedledger."):
    if module.name != "fedledger.__main__":
        importlib.import_module(module.name)
PYTHON
venv/bin/fedledger demo --home home
venv/bin/fedledger auditor report dossier.html --home home
