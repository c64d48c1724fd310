"""Reads what a folder's runs have written so far. It loads no agent and makes no environment."""

import csv
import math
import os
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from envs.config import EnvConfig
from envs.saved import settings_from
from extralife import algorithms
from rlcore import run_folder
from rlcore.errors import UsageError

_CURVE = ("step", "seconds", "score")
_MOVED_ASIDE = re.compile(r".*\.old\d+")


class Record(NamedTuple):
    name: str
    config: EnvConfig
    steps: np.ndarray  # of its evaluations
    minutes: np.ndarray
    scores: np.ndarray

    @property
    def is_finished(self) -> bool:
        """A run in stages ends when it clears them, so its length tells nothing."""
        return bool(self.config.stages or self.steps[-1] >= self.config.max_step)


def read_runs(home: Path) -> tuple[list[Record], dict[str, str]]:
    """Return the runs that have scores, and by name why each of the others is left out."""
    records, left_out = [], {}
    for parent, subfolders, files in os.walk(home):
        subfolders.sort()
        if run_folder.CONFIG in files:
            folder = Path(parent)
            name = home.resolve().name if folder == home else folder.relative_to(home).as_posix()
            name = os.fsencode(name).decode(errors="replace")
            try:
                if _MOVED_ASIDE.fullmatch(name) and folder != home:
                    raise UsageError("--restart moved it aside.")
                records.append(_read_run(name, folder))
            except UsageError as error:
                left_out[name] = str(error).replace(f"{folder}{os.sep}", "")
    return records, left_out


def read_results(folder: Path) -> list[dict[str, float]]:
    path = folder / run_folder.RESULTS
    if not path.exists():
        return []
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            filled = (
                {name: cell for name, cell in row.items() if cell} for row in csv.DictReader(file)
            )
            rows = [{name: float(cell) for name, cell in row.items()} for row in filled if row]
        if not all(math.isfinite(row[name]) for row in rows for name in _CURVE):
            raise ValueError("a number is not finite")
    except (OSError, ValueError, KeyError, TypeError, csv.Error) as error:
        raise UsageError(
            f"{path} is not as extralife wrote it, with numbers and commas under step, seconds and "
            f"score ({error}). Resuming the run writes it again."
        ) from error
    return sorted(rows, key=lambda row: row["step"])


def _read_run(name: str, folder: Path) -> Record:
    saved = run_folder.read_settings(folder) or {}
    config = settings_from(algorithms.family_of(folder, saved, {}).config, saved)
    rows = read_results(folder)
    if config.stages:  # the others' scores are of other environments
        rows = [row for row in rows if row.get("stage") == len(config.stages)]
    if not rows:
        raise UsageError(f"It has no evaluation{' of its last stage' * bool(config.stages)} yet.")
    steps, seconds, scores = np.array([[row[column] for column in _CURVE] for row in rows]).T
    return Record(name, config, steps, seconds / 60, scores)
