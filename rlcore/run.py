"""A run: a learner, its record of evaluations and its best agent, saved and restored as one."""

import contextlib
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rlcore import results, run_folder
from rlcore.errors import UsageError
from rlcore.files import write_atomically
from rlcore.interfaces import Learner, State
from rlcore.progress import print_summary
from rlcore.run_folder import BEST, LAST, RESULTS
from rlcore.settings import SAVED, Scope
from rlcore.store import Store

RECENT_GAMES = 30


class Run:
    def __init__(self, learner: Learner) -> None:
        assert learner.config.run_dir is not None
        self.learner = learner
        self.folder = Path(learner.config.run_dir)
        self.seconds = 0.0  # over all the commands that have worked on the run
        self.results: list[dict[str, float]] = []
        self.recent_scores: deque[float] = deque(maxlen=RECENT_GAMES)
        self._best_agent: bytes | None = None
        self._store = Store(self.folder)
        self._skipped: list[Path] = []
        self._must_restart = learner.config.restart
        self._blocked_seconds = 0.0

    @property
    def saving_seconds(self) -> float:
        """The time that saving held training up, plus its processor time in the background."""
        return self._blocked_seconds + self._store.cpu_seconds

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the folder, and let go of it only when every write has landed."""
        with run_folder.claimed(self.folder, self._must_restart):
            self._must_restart = False
            try:
                yield
            finally:
                with self._timed():
                    self._store.wait()

    def is_behind_folder(self) -> bool:
        """Tell whether the folder holds progress that this object has neither read nor written."""
        newest = next(iter(self._store.saves()), None)
        is_known = newest is not None and newest in (self._store.current, *self._skipped)
        return run_folder.has_progress(self.folder) and not is_known

    def is_new(self) -> bool:
        return self._must_restart or not run_folder.has_progress(self.folder)

    def save_now(self) -> None:
        """Save outside the training loop, and wait for it."""
        with self.claimed():
            if self.is_behind_folder():
                raise UsageError(
                    f"{self.folder} holds a run that this would overwrite. Load it first, or "
                    "choose another run_dir."
                )
            run_folder.write_settings(self.folder, self.learner.config)
            self.save()

    def load_now(self) -> None:
        """Restore outside the training loop."""
        if self.is_new():
            raise UsageError(f"There is no saved run to load in {self.folder}.")
        with self.claimed():
            print_summary({}, self.restore())

    def restore(self) -> list[str]:
        """Continue from the newest usable save, and return what the user should know of it."""
        save = self._store.find_save()
        if save is None:
            raise UsageError(
                f"{self.folder} has no usable save: its state/ is missing or damaged. Pass "
                f"--restart, or start a new run from its weights with --checkpoint="
                f"{self.folder / LAST} and another --run_dir."
            )
        state, self._skipped = save.state, save.skipped
        config, saved = self.learner.config, state["settings"]
        run_folder.refuse_fixed_changes(type(config), saved, config.values(*Scope))
        remarks = [f"Skipped {path.name}: it or its replay is damaged." for path in save.skipped]
        self.learner.environment.restore_lasting_state(state.get("environment", {}))
        remarks += self.learner.restore_state(state["learner"], self._store.adopt(save))
        remarks += [
            f"{name} changes from {saved[name]} to {value}."
            for name, value in config.values(*SAVED).items()
            if saved.get(name, value) != value
        ]
        self.seconds, self.results = state["seconds"], state["results"]
        self.recent_scores = deque(state["recent_scores"], RECENT_GAMES)
        self._best_agent = None if state["best_agent"] is None else state["best_agent"].tobytes()
        # A crash or a skipped save may have left these behind or ahead of the state.
        for name, content in self._visible_files().items():
            write_atomically(self.folder / name, content)
        return remarks

    def record(self, evaluation: dict[str, float]) -> None:
        """Add a row to the results. A tie for best goes to the agent that has trained longer."""
        comparable = [row for row in self.results if row.get("stage") == evaluation.get("stage")]
        if all(evaluation["score"] >= row["score"] for row in comparable):
            self._best_agent = self.learner.agent_file()
        row = {"step": self.learner.step, "seconds": round(self.seconds, 1), **evaluation}
        self.results = [*self.results, row]

    def write_replay(self, flush: bool = False) -> None:
        if self.learner.memory is not None:
            with self._timed():
                for chunk in self.learner.memory.unsaved_chunks(flush):
                    self._store.add_chunk(chunk)

    def save(self) -> None:
        """Copy the state now; it is compressed and written in the background."""
        self.write_replay(flush=True)
        with self._timed():
            files = self._visible_files()
            state: State = {
                "settings": self.learner.config.values(*SAVED),
                "learner": self.learner.list_state(),
                "environment": self.learner.environment.list_lasting_state(),
                "seconds": self.seconds,
                "results": self.results,
                "recent_scores": list(self.recent_scores),
                "best_agent": self._best_agent and np.frombuffer(self._best_agent, np.uint8),
            }
            memory = self.learner.memory
            oldest_row = 0 if memory is None else memory.oldest_row
            self._store.save(self.learner.step, state, oldest_row, files)

    def _visible_files(self) -> dict[str, bytes]:
        last = self.learner.agent_file()
        files = {
            RESULTS: results.to_bytes(self.results),
            LAST: last,
            BEST: self._best_agent or last,
        }
        return files | self.learner.other_files()

    @contextlib.contextmanager
    def _timed(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        self._blocked_seconds += time.monotonic() - began
