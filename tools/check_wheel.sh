#!/usr/bin/env bash
# Installs the built wheel outside the checkout, imports every module, and runs the demo. It installs no extra.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$root/.venv/bin/python" -m build --outdir "$scratch" "$root" > "$scratch/build.log" 2>&1 || { cat "$scratch/build.log"; exit 1; }
cd "$scratch"
PYTHON=$root/.venv/bin/python "$root/tools/install.sh" venv ./*.whl
venv/bin/fedledger network install
venv/bin/python - <<'PYTHON'
import importlib, pkgutil, sys
import fedledger

assert fedledger.__file__.startswith(sys.prefix), fedledger.__file__
for module in pkgutil.walk_packages(fedledger.__path__, "fedledger."):
    if module.name not in ("fedledger.__main__", "fedledger.predicting.onnx_graph"):
        importlib.import_module(module.name)
PYTHON
venv/bin/fedledger demo --home home
venv/bin/fedledger auditor report dossier.html --home home
if venv/bin/fedledger export model.onnx --home home 2> refusal; then exit 1; fi
grep "onnx extra" refusal
