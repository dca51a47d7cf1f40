"""Breaks the governance contracts one line at a time, and checks that forge's tests notice.

python tools/mutate.py [COUNT]

universalmutator makes the mutants, by mutants.rules. With COUNT, a seeded sample of so many is tried. A mutant that the
tests let live must be explained in tests/solidity/survivors.toml.
"""

import io
import json
import os
import random
import subprocess
import sys
import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from universalmutator.mutator import mutants_regexp

from fedledger.network import programs

LEAST_KILLED = 0.95
SOURCES = Path("contracts/solidity/governance")
SURVIVORS = Path("tests/solidity/survivors.toml")
PART_OF = {"Entries": "Rounds", "Seats": "Tasks", "Vault": "Tasks", "Names": "Consortium", "Policies": "Consortium"}
FORGE_TEST = [".toolchain/forge", "test", "--threads", "1", "--no-match-contract", "Invariants|Referrals"]

_worker = threading.local()


@dataclass(frozen=True)
class Mutant:
    path: Path
    number: int
    line: str

    @property
    def name(self) -> str:
        """It has no line number, which every edit would change."""
        before = self.path.read_text().splitlines()[self.number - 1].strip()
        return f"{self.path.stem}: {f'without {before}' if self.line.strip() == '{}' else self.line.strip()}"

    def source(self) -> str:
        lines = self.path.read_text().splitlines(keepends=True)
        return "".join([*lines[: self.number - 1], self.line, *lines[self.number :]])


def mutants_of(path: Path) -> list[Mutant]:
    with redirect_stdout(io.StringIO()):
        found = mutants_regexp(path.read_text().splitlines(keepends=True), ["tools/mutants.rules"], ignorePatterns=[])
    return [Mutant(path, number, line) for number, line, *_ in found]


def compiled(contract: str, path: Path, source: str) -> str | None:
    """Without the optimiser, which would take fifty times as long."""
    if not hasattr(_worker, "solc"):
        command = [programs.node_directory() / "node", "tools/solc_server.js"]
        _worker.solc = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    profile, main = tomllib.loads(Path("foundry.toml").read_text())["profile"]["default"], SOURCES / f"{contract}.sol"
    settings = {"remappings": profile["remappings"], "evmVersion": profile["evm_version"]}
    settings["outputSelection"] = {str(main): {contract: ["evm.bytecode.object"]}}
    sources = {str(main): {"content": main.read_text()}, str(path): {"content": source}}
    print(json.dumps({"language": "Solidity", "sources": sources, "settings": settings}), file=_worker.solc.stdin)
    _worker.solc.stdin.flush()
    built = json.loads(_worker.solc.stdout.readline()).get("contracts")
    return built[str(main)][contract]["evm"]["bytecode"]["object"] if built else None


def passes(path: Path, source: str) -> bool | None:
    """None if it does not compile."""
    contract = PART_OF.get(path.stem, path.stem)
    if not (code := compiled(contract, path, source)):
        return None
    environment = os.environ | {"FOUNDRY_PROFILE": "test", f"CODE_OF_{contract}": f"0x{code}"}
    done = subprocess.run([*FORGE_TEST, "--fail-fast"], env=environment, capture_output=True, text=True)
    if done.returncode and "[FAIL" not in done.stdout:
        sys.exit(f"forge failed, and no test did: {done.stdout}{done.stderr}")
    return done.returncode == 0


def main(count: int | None) -> None:
    paths = sorted(path for path in SOURCES.glob("*.sol") if path.stem not in ("Errors", "Events", "IToken", "Types"))
    if failing := [path.name for path in paths if not passes(path, path.read_text())]:
        sys.exit(f"The tests fail on {', '.join(failing)} with no mutation, so they would seem to kill every mutant.")
    mutants = [mutant for path in paths for mutant in mutants_of(path)]
    chosen = random.Random(0).sample(mutants, count) if count else mutants
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = list(pool.map(lambda mutant: passes(mutant.path, mutant.source()), chosen))
    alive = [mutant for mutant, outcome in zip(chosen, outcomes, strict=True) if outcome]
    killed = outcomes.count(False)
    print(f"The tests killed {killed} of {killed + len(alive)} mutants; {outcomes.count(None)} more did not compile.")

    explained = {name for group in tomllib.loads(SURVIVORS.read_text())["survivors"] for name in group["mutants"]}
    faults = [f"Line {mutant.number} survives: {mutant.name}" for mutant in alive if mutant.name not in explained]
    if not count:
        faults += [f"No longer a survivor: {name}" for name in explained - {mutant.name for mutant in alive}]
        faults += [f"Fewer than {LEAST_KILLED:.0%} died."] * (killed < LEAST_KILLED * (killed + len(alive)))
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else None)
