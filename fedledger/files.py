"""Writing files that survive a crash and that only their owner can read."""

import os
import tempfile
from pathlib import Path


def private_directory(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def write_private(path: Path, content: bytes | str) -> None:
    """Replace the file in one step, so that a reader finds the old content or the new, never a part."""
    descriptor, draft = tempfile.mkstemp(dir=private_directory(path.parent), prefix=".draft-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
