"""Trains a sweep's runs on this machine."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor

from extralife.sweeping import job
from extralife.sweeping.job import Job, Outcome
from rlcore import machine


class Local:
    def __init__(self, runs: int, bytes_each: int, parallel: int | None) -> None:
        fitting = machine.free_memory_bytes() // bytes_each
        at_once = max(min(parallel or min(machine.cores(), fitting), runs), 1)
        # A run that has the machine to itself divides the cores as usual.
        self.cores_each = max(machine.cores() // at_once, 1) if at_once > 1 else None
        self.place = f"{at_once} at a time"
        self._threads, self._stop = ThreadPoolExecutor(at_once), threading.Event()

    def submit(self, one: Job) -> Future[Outcome]:
        return self._threads.submit(job.run, one, self._stop)

    def stop(self) -> None:
        """Have every run save and end."""
        self._stop.set()

    def close(self) -> None:
        self.stop()
        self._threads.shutdown()
