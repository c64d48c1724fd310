"""Redirects output below Python, where native libraries and child processes write."""

import contextlib
import os
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def redirected(descriptor: int, to: int) -> Iterator[None]:
    _flush()
    original = os.dup(descriptor)
    os.dup2(to, descriptor)
    try:
        yield
    finally:
        _flush()
        os.dup2(original, descriptor)
        os.close(original)


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()


@contextlib.contextmanager
def silenced(descriptor: int) -> Iterator[None]:
    with open(os.devnull, "w") as void, redirected(descriptor, to=void.fileno()):
        yield
