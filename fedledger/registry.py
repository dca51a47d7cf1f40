"""Finds a model family or a scoring rule by its name, and imports it only when it is needed."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points

from fedledger.protocol.errors import UnsupportedModel


@dataclass(frozen=True)
class Registry[T]:
    what: str
    built_in: Mapping[str, str]
    """From a name to `module:class`."""
    group: str
    """The entry points by which other packages add theirs."""

    def find(self, name: str) -> EntryPoint:
        if name in self.built_in:
            return EntryPoint(name, self.built_in[name], self.group)
        installed = entry_points(group=self.group)
        if name not in installed.names:
            known = ", ".join([*self.built_in, *sorted(installed.names)])
            raise UnsupportedModel(
                f"There is no {self.what} {name!r} here; this fedledger has {known}. Check the name, or upgrade."
            )
        return installed[name]

    def load(self, name: str) -> type[T]:
        found: type[T] = self.find(name).load()
        return found
