"""Shortens a large import."""

import contextlib
import gc
import importlib
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any


@contextlib.contextmanager
def garbage_collector_spared() -> Iterator[None]:
    """TensorFlow makes a million lasting objects, and searching them for cycles takes a second."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # which the calling program may rely on
            gc.freeze()
            gc.unfreeze()  # into the oldest generation, which is seldom searched
        if was_enabled:
            gc.enable()


@contextlib.contextmanager
def imports_deferred(*names: str) -> Iterator[None]:
    """Give whoever imports these modules meanwhile a stand-in, which imports on its first use."""
    stand_ins = [_StandIn(name) for name in names if name not in sys.modules]
    sys.modules.update({one.__name__: one for one in stand_ins})
    try:
        yield
    finally:
        for one in stand_ins:
            _withdraw(one)


class _StandIn(ModuleType):
    """`importlib.util.LazyLoader` will not do, as an import statement counts as its first use."""

    def __getattr__(self, name: str) -> Any:
        _withdraw(self)
        return getattr(importlib.import_module(self.__name__), name)


def _withdraw(stand_in: ModuleType) -> None:
    if sys.modules.get(stand_in.__name__) is stand_in:
        del sys.modules[stand_in.__name__]
