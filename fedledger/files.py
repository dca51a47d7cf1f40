"""Reading users' files, and writing files that survive a crash and that only their owner can read."""

import hashlib
import io
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fedledger.protocol.errors import BadFile, BadOption, TooLarge

MAX_FILE_BYTES = 2 * 2**30


def opened_to_read(path: Path, limit: int = MAX_FILE_BYTES) -> io.BufferedReader | io.BytesIO:
    try:
        if path.stat().st_size > limit:
            raise TooLarge(f"{path} is larger than {limit // 2**20:,} MiB, which is the limit here.")
        # A pipe cannot be read twice, and a table is.
        return path.open("rb") if path.is_file() else io.BytesIO(path.read_bytes())
    except OSError as error:
        raise BadFile(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def read_file(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    with opened_to_read(path, limit) as file:
        return file.read()


def file_hash(path: Path) -> bytes:
    with opened_to_read(path) as file:
        return hashlib.file_digest(file, "sha256").digest()


def private_directory(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft that then replaces the file in one step, so that no reader ever finds a part of it."""
    descriptor, name = tempfile.mkstemp(dir=private_directory(path.parent), prefix=".draft-")
    try:
        yield Path(name)
        os.fsync(descriptor)
        Path(name).replace(path)
    finally:
        os.close(descriptor)
        Path(name).unlink(missing_ok=True)


def write_private(path: Path, content: bytes | str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def require_replaceable(path: Path, kind: str, is_of_the_kind: Callable[[Path], bool]) -> None:
    """A name that the user gives for an output may be that of their data."""
    if path.exists() and not (path.is_file() and (not path.stat().st_size or is_of_the_kind(path))):
        raise BadOption(f"{path} exists and is not {kind}, so it is left as it is. Choose another name.")


def write_own(path: Path, content: bytes | str, kind: str, is_of_the_kind: Callable[[Path], bool]) -> None:
    require_replaceable(path, kind, is_of_the_kind)
    write_private(path, content)


def starts_with(start: bytes) -> Callable[[Path], bool]:
    def has_it(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(len(start)) == start

    return has_it
