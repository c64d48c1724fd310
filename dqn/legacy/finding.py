"""Finds old checkpoints under whatever a user points at, and chooses one."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium

from dqn.weights_folder import holds_weights
from envs.atari import is_plain_atari, register_old_ids
from rlcore.errors import UsageError
from rlcore.tf1_files import is_table, prefix_of

_STATE_FILE = "checkpoint"
_USUAL_PREFIX = re.compile(r"(Agent)?-\d+")
# The flags that chose the folder, with what a folder from before their time stands for.
_NARROWING = {"model": None, "dueling": "False", "double_q": "False"}


class Candidate(NamedTuple):
    path: Path  # a checkpoint's prefix, or a folder of weights
    keys: dict[str, str]  # the settings that the folders above it spell out

    @property
    def step(self) -> int:
        number = re.search(r"-(\d+)$", self.path.name)
        return int(number[1]) if number else 0

    def __str__(self) -> str:
        shown = ("env_name", "model", "env_type", "dueling", "double_q")
        keys = ", ".join(f"{key} {self.keys[key]}" for key in shown if key in self.keys)
        return f"{self.path} ({keys})" if keys else str(self.path)


def is_atari_id(name: str) -> bool:
    register_old_ids()
    return name in gymnasium.registry and is_plain_atari(gymnasium.registry[name])


def find(path: Path) -> list[Candidate]:
    """Return the checkpoint that a file belongs to, or the newest of each folder under a folder."""
    if path.name == _STATE_FILE and not path.is_dir():
        path = path.parent  # it may be stale or gone
    if path.is_dir():
        return [Candidate(found, _keys_above(found)) for found in _walk(path)]
    if path.suffix in (".pkl", ".npy") and path.is_file():
        return [Candidate(path.parent, _keys_above(path.parent))]
    prefix = prefix_of(path)
    if path.parent.is_dir() and prefix in _prefixes(path.parent):
        return [Candidate(prefix, _keys_above(prefix))]
    return []


def choose(candidates: list[Candidate], given: Mapping[str, Any]) -> Candidate:
    """Narrow several candidates by the flags, then take the one that has trained longest."""
    if len(candidates) == 1:
        return candidates[0]
    same_game = [c for c in candidates if c.keys.get("env_name") == given.get("env_name")]
    fitting = matching(same_game if same_game and "env_name" in given else candidates, given)
    if not fitting:
        flags = " ".join(f"--{name}={given[name]}" for name in _NARROWING if name in given)
        raise UsageError(f"None of the {len(candidates)} old checkpoints found has {flags}.")
    return max(fitting, key=lambda candidate: candidate.step)


def matching(candidates: list[Candidate], given: Mapping[str, Any]) -> list[Candidate]:
    wanted = {name: str(given[name]) for name in _NARROWING if name in given}
    return [
        candidate
        for candidate in candidates
        if all(candidate.keys.get(name, _NARROWING[name]) == wanted[name] for name in wanted)
    ]


def _walk(top: Path) -> Iterator[Path]:
    for name, subfolders, _ in os.walk(top):
        subfolders.sort()
        folder = Path(name)
        if prefixes := _prefixes(folder):
            yield _newest(folder, prefixes)
        elif holds_weights(folder):
            yield folder


def _prefixes(folder: Path) -> set[Path]:
    """Go by the usual names as well as by content, so that a damaged file is named, not missed."""
    files = [path for path in folder.iterdir() if path.is_file()]
    return {
        prefix_of(path)
        for path in files
        if _USUAL_PREFIX.fullmatch(prefix_of(path).name) or is_table(path)
    }


def _newest(folder: Path, prefixes: set[Path]) -> Path:
    """Trust the state file's base name, as the old program did, and else the highest step."""
    with_weights = {prefix_of(path) for path in folder.iterdir() if path.suffix != ".meta"}
    prefixes = prefixes & with_weights or prefixes
    state = folder / _STATE_FILE
    text = state.read_text("utf-8-sig", errors="replace") if state.is_file() else ""
    named = re.search(r'^model_checkpoint_path:\s*".*?([^"/\\]+)"', text, re.MULTILINE)
    if named and folder / named[1] in prefixes:
        return folder / named[1]
    return max(sorted(prefixes), key=lambda prefix: Candidate(prefix, {}).step)


def _keys_above(path: Path) -> dict[str, str]:
    """Read `key-value` folder names, or the first generation's `key:value`, in any order."""
    keys = {}
    for level in path.absolute().parent.parts:
        if is_atari_id(level):
            keys["env_name"] = level
        elif pair := re.fullmatch(r"([a-z_]+)[-:](.*)", level):
            keys[pair[1]] = pair[2]
    return keys
