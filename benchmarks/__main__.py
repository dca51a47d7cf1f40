"""Runs the named benchmarks, or all, and writes each one's figures between its markers in docs/benchmarks.md."""

import importlib
import os
import platform
import re
import sys
from pathlib import Path

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"

os.environ["OMP_NUM_THREADS"] = "1"


def hardware():
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{os.cpu_count()} cores of {names[0] if names else platform.machine()}, Python {platform.python_version()}"


for name in sys.argv[1:] or re.findall(r"<!-- (\w+) -->", PAGE.read_text()):
    figures = f"{importlib.import_module(f'benchmarks.{name}').run()}\n\n`make bench ONLY={name}`, on {hardware()}."
    print(figures, end="\n\n", flush=True)
    before, opening, rest = PAGE.read_text().partition(f"<!-- {name} -->")
    _, closing, after = rest.partition("<!-- / -->")
    PAGE.write_text(f"{before}{opening}\n{figures}\n{closing}{after}")
