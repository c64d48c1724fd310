"""Reads what a folder's runs have written so far. It loads no agent and makes no environment."""

import os
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from envs.config import EnvConfig
from envs.saved import settings_from
from extralife import algorithms
from rlcore import results, run_folder
from rlcore.errors import UsageError
from rlcore.files import walk

_MOVED_ASIDE = re.compile(r".*\.old\d+")


class Record(NamedTuple):
    name: str
    config: EnvConfig
    steps: np.ndarray  # of its evaluations
    minutes: np.ndarray
    scores: np.ndarray
    is_finished: bool


def read_runs(home: Path) -> tuple[list[Record], dict[str, str]]:
    """Return the runs that have scores, and by name why each of the others is left out."""
    records, left_out = [], {}
    for folder in walk(home):
        if not any((folder / file).exists() for file in (run_folder.CONFIG, run_folder.RESULTS)):
            continue
        name = home.resolve().name if folder == home else folder.relative_to(home).as_posix()
        name = os.fsencode(name).decode(errors="replace")
        try:
            if _MOVED_ASIDE.fullmatch(name) and folder != home:
                raise UsageError("--restart moved it aside.")
            records.append(_read_run(name, folder))
        except UsageError as error:
            left_out[name] = str(error).replace(f"{folder}{os.sep}", "")
    return records, left_out


def _read_run(name: str, folder: Path) -> Record:
    if (saved := run_folder.read_settings(folder)) is None:
        raise UsageError(f"It has no {run_folder.CONFIG}.")
    config = settings_from(algorithms.family_of(folder, saved, {}).config, saved)
    rows = results.read(folder)
    has_cleared_all = results.clear_all(rows, config.stages)
    if config.stages:  # the others' scores are of other environments
        rows = [row for row in rows if row.get("stage") == len(config.stages)]
    if not rows:
        raise UsageError(f"It has no evaluation{' of its last stage' * bool(config.stages)} yet.")
    steps, seconds, scores = np.array([[row[column] for column in results.CURVE] for row in rows]).T
    return Record(
        name, config, steps, seconds / 60, scores, has_cleared_all or steps[-1] >= config.max_step
    )
