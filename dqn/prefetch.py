"""Prefetches replay batches in another thread, while earlier updates run."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

_BATCHES_AHEAD = 8


class Prefetcher:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "batches")

    def batches(
        self, draw: Callable[[Any], Any], steps: Sequence[Any], barriers: Sequence[bool] = ()
    ) -> Iterator[Any]:
        """Yield each step's batch. None after a barrier is drawn until the caller asks for it."""
        drawn: deque[Future[Any]] = deque()
        for index in range(len(steps)):
            ahead = index + len(drawn)
            while ahead < min(index + _BATCHES_AHEAD, len(steps)) and not any(
                barriers[index:ahead]
            ):
                drawn.append(self._thread.submit(draw, steps[ahead]))
                ahead += 1
            yield drawn.popleft().result()
