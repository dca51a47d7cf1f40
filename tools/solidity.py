"""Sets up the Solidity toolchain, and builds the artifacts and bindings that ship in the package.

python tools/solidity.py setup | build | check
"""

import json
import shlex
import shutil
import sys
import tomllib
from pathlib import Path

import bindings
import solcx

from fedledger.network import programs

CODE_LIMIT = 24_576
SOLC_VERSION = "0.8.39"
OPENZEPPELIN_VERSION = "5.4.0"  # later ones need Cancun for EIP-712
SHIPPED = (
    "Forwarder",
    "Consortium",
    "Hubs",
    "Tasks",
    "Vault",
    "IToken",
    "Rounds",
    "ModelRegistry",
    "Datasets",
    "Regression",
    "LinearModel",
    "MlpModel",
    "SvmModel",
    "AdditiveModel",
)

ROOT = Path(__file__).parent.parent
TOOLCHAIN = ROOT / ".toolchain"
ARTIFACTS = ROOT / "contracts" / "artifacts"


def setup() -> None:
    shutil.rmtree(TOOLCHAIN, ignore_errors=True)
    TOOLCHAIN.mkdir()
    (TOOLCHAIN / "forge").symlink_to(programs.foundry("forge"))
    (TOOLCHAIN / "solc-js").symlink_to(programs.npm_package("solc", SOLC_VERSION))
    shutil.copytree(programs.npm_package("@openzeppelin/contracts", OPENZEPPELIN_VERSION), TOOLCHAIN / "openzeppelin")
    script = shutil.copy(ROOT / "tools" / "solc.js", TOOLCHAIN)
    command = shlex.join([str(programs.node_directory() / "node"), str(script)])
    (TOOLCHAIN / "solc").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (TOOLCHAIN / "solc").chmod(0o755)


def compile_sources(sources: list[Path], names: tuple[str, ...]) -> dict[str, dict[str, object]]:
    profile = tomllib.loads((ROOT / "foundry.toml").read_text())["profile"]["default"]
    wanted = ["abi", "userdoc", "evm.bytecode.object", "evm.deployedBytecode.object"]
    output = solcx.compile_standard(
        {
            "language": "Solidity",
            "sources": {str(path.relative_to(ROOT)): {"content": path.read_text()} for path in sources},
            "settings": {
                "remappings": profile["remappings"],
                "evmVersion": profile["evm_version"],
                "viaIR": profile["via_ir"],
                "optimizer": {"enabled": profile["optimizer"], "runs": profile["optimizer_runs"]},
                "metadata": {"bytecodeHash": profile["bytecode_hash"]},
                "outputSelection": {"*": dict.fromkeys(names, wanted)},
            },
        },
        solc_binary=TOOLCHAIN / "solc",
    )
    return {name: _artifact(built) for file in output["contracts"].values() for name, built in file.items()}


def _artifact(built: dict) -> dict[str, object]:
    notices = built["userdoc"].get("errors", {})
    if (size := len(built["evm"]["deployedBytecode"]["object"]) // 2) > CODE_LIMIT:
        sys.exit(f"A contract has {size:,} bytes of code, and chains take {CODE_LIMIT:,}.")
    # A model is deployed as its engine's code plus its parameters, so an engine's constructor never runs.
    is_engine = any(entry.get("name") == "predict" for entry in built["abi"])
    return {
        "abi": built["abi"],
        "notices": {signature.partition("(")[0]: notice[0]["notice"] for signature, notice in notices.items()},
        "code": built["evm"]["deployedBytecode" if is_engine else "bytecode"]["object"],
    }


def artifacts() -> dict[Path, str]:
    built = compile_sources(sorted((ROOT / "contracts" / "solidity").rglob("*.sol")), SHIPPED)
    files = {ARTIFACTS / f"{name}.json": json.dumps(built[name], indent=1) + "\n" for name in SHIPPED}
    return files | {ARTIFACTS.parent / "bindings.py": bindings.source(built)}


def build() -> None:
    for path, content in artifacts().items():
        path.write_text(content)


def check() -> None:
    stale = [path.name for path, content in artifacts().items() if not path.exists() or path.read_text() != content]
    if stale:
        sys.exit(f"These artifacts do not match their source: {', '.join(stale)}. Run `make contracts`.")
    print("The artifacts match their source.")


if __name__ == "__main__":
    try:
        {"setup": setup, "build": build, "check": check}[sys.argv[1]]()
    except solcx.exceptions.SolcError as error:
        sys.exit(error.message)
