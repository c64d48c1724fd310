"""The families of algorithms, and which of them a command means."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import a2c.config
import dqn.config
from envs.config import EnvConfig
from envs.sc2 import maps
from rlcore.errors import UsageError
from rlcore.settings import Rules


class Family(NamedTuple):
    title: str
    config: type[EnvConfig]

    @property
    def algorithms(self) -> tuple[str, ...]:
        return self.config.rules()["algo"].choices


DQN = Family("DQN", dqn.config.Config)
A2C = Family("A2C, PPO and REINFORCE", a2c.config.Config)
FAMILIES = (DQN, A2C)
ALGORITHMS = {algo: family for family in FAMILIES for algo in family.algorithms}


def all_rules() -> dict[str, Rules]:
    return {name: rules for f in reversed(FAMILIES) for name, rules in f.config.rules().items()}


def family_named(algo: Any) -> Family:
    if algo not in list(ALGORITHMS):
        raise UsageError(f"--algo must be one of {', '.join(ALGORITHMS)}, not {algo!r}.")
    return ALGORITHMS[algo]


def convert_for_any(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Convert settings before the family is known: each as the first that takes it does."""
    if "algo" in settings:
        family = family_named(settings["algo"])
        refuse_foreign(family, settings)
        return family.config.convert_all(settings)
    converted: dict[str, Any] = {}
    for name, value in settings.items():
        failures = []
        for family in [f for f in FAMILIES if name in f.config.rules()] or FAMILIES:
            try:
                converted |= family.config.convert_all({name: value})
                break
            except UsageError as failure:
                failures.append(failure)
        else:
            raise failures[0]
    return converted


def refuse_foreign(family: Family, settings: Mapping[str, Any]) -> None:
    for name in sorted(settings.keys() - family.config.rules().keys()):
        for owner in FAMILIES:
            if name in owner.config.rules():
                raise UsageError(
                    f"--{name} is a setting of {owner.title}, not of {family.title}. "
                    "--algo chooses the algorithm."
                )


def family_of(path: Path, saved: Mapping[str, Any], given: Mapping[str, Any]) -> Family:
    """Return the family of a saved run or agent, which the flags must not contradict."""
    algo = saved.get("algo", "dqn")
    if algo not in list(ALGORITHMS):
        raise UsageError(f"{path} is of the algorithm {algo!r}, which this extralife lacks.")
    if family_named(given.get("algo", algo)) is not ALGORITHMS[algo]:
        raise UsageError(f"{path} was trained with --algo={algo}, not {given['algo']}.")
    return ALGORITHMS[algo]


def family_of_old(path: Path, given: Mapping[str, Any]) -> Family:
    """Return the family that reads the old checkpoints here; the game decides between both."""
    # These load the emulator, which --help has no need of.
    from a2c.checkpoints import find_old
    from dqn.legacy.finding import find

    is_starcraft = maps.is_starcraft(str(given.get("env_name")))
    return A2C if find_old(path) and (is_starcraft or not find(path)) else DQN


def family_for_training(settings: Mapping[str, Any]) -> Family:
    """Go by the run to resume, else by the agent to start from, `algo` or the environment."""
    # These load the emulator, which --help has no need of.
    from envs.lookup import inspect_env
    from rlcore import agent_file, run_folder

    telling = ("algo", "run_dir", "checkpoint", "restart")
    given = convert_for_any({name: settings[name] for name in telling if name in settings})
    folder = Path(given["run_dir"]) if given.get("run_dir") else None
    saved = run_folder.read_settings(folder) if folder and run_folder.has_progress(folder) else None
    if folder and saved and not given.get("restart"):
        return family_of(folder, saved, given)
    if given.get("checkpoint"):
        path = Path(given["checkpoint"])
        if run_folder.has_progress(path) or zipfile.is_zipfile(path) or path.suffix == ".keras":
            return family_of(path, agent_file.read(path).settings, given)
        return family_of(path, {"algo": family_of_old(path, settings).algorithms[0]}, given)
    if "algo" in given:
        return family_named(given["algo"])
    if folder and saved and "env_name" not in settings:  # a restart keeps game and algorithm
        return family_of(folder, saved, given)
    source = settings.get("env_name", EnvConfig.env_name)
    source = source if callable(source) else EnvConfig.convert("env_name", source)
    return DQN if inspect_env(source).spaces["actions"]["type"] == "Discrete" else A2C
