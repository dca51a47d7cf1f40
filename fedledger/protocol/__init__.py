"""The rules as pure functions and dataclasses. No I/O."""
