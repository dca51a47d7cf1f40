"""How large a table may be. Each reader asks before its work, from what the file says of itself."""

from fedledger.files import MAX_FILE_BYTES
from fedledger.protocol.errors import TooLarge

MAX_ROWS = 10_000_000
MAX_COLUMNS = 5000
MAX_CELLS = 2**29


def require_size(name: str, rows: int = 0, columns: int = 0, unpacked_bytes: int = 0) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS or unpacked_bytes > MAX_FILE_BYTES:
        raise TooLarge(
            f"{name} passes the limit for a table: {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns, {MAX_CELLS:,} cells "
            f"and {MAX_FILE_BYTES // 2**30} GiB unpacked. Remove what is not needed, such as a stray cell far out."
        )
