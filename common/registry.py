"""Finding decoding methods, learners and tasks by name, whether they are built in or installed as plug-ins."""

from collections.abc import Mapping
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from typing import Generic, TypeVar

from .errors import InputError, UnknownNameError

T = TypeVar("T")


class Registry(Generic[T]):
    """The implementations of one protocol. Each is imported only when it is asked for.

    `built_in` maps names to `module:attribute`. Installed packages add names through the entry point `group`,
    and cannot replace a built-in one. A request can only pick among these names, so it never names code to load.
    """

    def __init__(self, kind: str, group: str, built_in: Mapping[str, str]) -> None:
        self._kind = kind
        self._group = group
        self._built_in = {name: EntryPoint(name, target, group) for name, target in built_in.items()}

    @cached_property
    def _plug_ins(self) -> dict[str, EntryPoint]:
        return {entry.name: entry for entry in entry_points(group=self._group)}

    def names(self) -> list[str]:
        """The built-in names in their given order, then those of plug-ins in alphabetical order."""
        return [*self._built_in, *sorted(self._plug_ins.keys() - self._built_in.keys())]

    def entry(self, name: str) -> EntryPoint:
        """Where an implementation is. This checks its name without importing it."""
        entry = self._built_in.get(name) or self._plug_ins.get(name)
        if entry is None:
            raise UnknownNameError(
                f"There is no {self._kind} {name!r}. Choose one of {', '.join(self.names())}, "
                "or install the plug-in that provides it."
            )
        return entry

    def __getitem__(self, name: str) -> T:
        entry = self.entry(name)
        try:
            return entry.load()
        except Exception as error:
            raise InputError(
                f"The {self._kind} {name!r} could not be loaded from {entry.value}: {error!r}. Mend or reinstall it."
            ) from error
