"""A dictionary of bounded size."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

CAPACITY = 4096


class Recent(OrderedDict[Key, Value]):
    """A dictionary that keeps only what was written last, so that hours of ever new stimuli cost no more memory."""

    def __setitem__(self, key: Key, value: Value) -> None:
        super().__setitem__(key, value)
        self.move_to_end(key)
        if len(self) > CAPACITY:
            self.popitem(last=False)
