"""Completes a user's settings from a saved run or agent, a preset and the environment."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from envs.aids.parsing import split_stage
from envs.config import EnvConfig
from envs.lookup import Facts, inspect_env
from envs.moving import found_in, moved_to
from envs.saved import refuse_saved_imports, saved_env_name, settings_from
from rlcore import run_folder, tf1_folders
from rlcore.errors import UsageError
from rlcore.files import walk
from rlcore.interfaces import SavedAgent
from rlcore.settings import LEARNING, Scope

C = TypeVar("C", bound=EnvConfig)
Opener = Callable[[str, Mapping[str, Any]], SavedAgent]  # of a checkpoint and the given settings

# An old checkpoint can be read in several ways, each of which makes another run.
_READS_WEIGHTS = {"saved_format", "preprocessing"}
_IN_NAME_ALREADY = {"env_name", "spaces", "algo", "model", "random_seed", "was_poisoned"}


def resolve_for_training(cls: type[C], settings: Mapping[str, Any], open_agent: Opener) -> C:
    given, function = _convert(cls, settings)
    if given.get("stages"):
        last = split_stage(given["stages"][-1])[0]
        if function or given.setdefault("env_name", last) != last:
            raise UsageError(f"With --stages, --env_name can only be the last of them, {last}.")
    if given.get("restart") and given.get("run_dir") and not function:
        earlier = run_folder.read_settings(Path(given["run_dir"]))
        if earlier and not given.keys() & {"env_name", "checkpoint"}:
            given["env_name"] = saved_env_name(earlier)
            given.setdefault("algo", earlier.get("algo", cls.algo))
    saved = _resumed_settings(given.get("run_dir"), given)
    if saved is None:
        config = _for_new_run(cls, given, function, open_agent)
        saved = _resumed_settings(config.run_dir, given)
        given_with_folder = {**given, "run_dir": config.run_dir}
    else:
        given_with_folder = given
    if saved is not None:
        run_folder.refuse_fixed_changes(cls, saved, given_with_folder)
        source = function or given.get("env_name") or saved_env_name(saved)
        found = found_in(inspect_env(source), function)
        if function and str(saved.get("env_name")).split("@")[0] == found["env_name"].split("@")[0]:
            found["env_name"] = saved["env_name"]  # the folder is known, so the digest has no say
        run_folder.refuse_fixed_changes(cls, saved, {**given_with_folder, **found})
        config = settings_from(cls, saved, {**given_with_folder, **found})
    config.refuse_idle(given)
    if config.stages:
        _check_stage_settings(config, given)
    if not run_folder.has_progress(folder := Path(str(config.run_dir))):
        _refuse_old_folder(folder)
    return config


def resolve_for_playing(
    cls: type[C], agent: SavedAgent, settings: Mapping[str, Any], needs_env: bool = True
) -> C:
    """Return an agent's own settings, with the rules of play that the user has changed."""
    given, function = _convert(cls, settings)
    rules = cls.rules()
    kept = [
        name for name in given if rules[name].scope is not Scope.SESSION and not rules[name].in_play
    ]
    _refuse_changes(agent, given, kept)
    settings_from(cls, agent.settings)  # refuses damaged settings before anything relies on them
    if function or "env_name" in given or needs_env:
        source = function or given.get("env_name") or saved_env_name(agent.settings)
        given = moved_to(inspect_env(source), source, agent) | given
    config = settings_from(cls, agent.settings, given)
    config.refuse_idle(given)
    return config


def _check_stage_settings(config: EnvConfig, given: Mapping[str, Any]) -> None:
    if config.test_ep or config.samples_in_play or not config.test_step:
        raise UsageError(
            "Greedy evaluations clear --stages, so it takes no --test_ep above 0, --nogreedy or "
            "--test_step=0."
        )
    refuse_saved_imports(config.values(Scope.FIXED), {**given, "env_name": config.env_name})


def _greedy_if_staged(cls: type[C], given: Mapping[str, Any]) -> dict[str, Any]:
    greedy = {"test_ep": 0.0, "greedy": True} if given.get("stages") else {}
    return {name: value for name, value in greedy.items() if name in cls.rules()}


def _convert(cls: type[C], settings: Mapping[str, Any]) -> tuple[dict[str, Any], Any]:
    given = dict(settings)
    function = given.pop("env_name") if callable(given.get("env_name")) else None
    return cls.convert_all(given), function


def _resumed_settings(run_dir: str | None, given: Mapping[str, Any]) -> dict[str, Any] | None:
    if run_dir is None or given.get("restart") or not run_folder.has_progress(Path(run_dir)):
        return None
    return run_folder.read_settings(Path(run_dir))


def _for_new_run(cls: type[C], given: dict[str, Any], function: Any, open_agent: Opener) -> C:
    if given.get("checkpoint"):
        base = _inherited(cls, open_agent(given["checkpoint"], given), given, function)
    else:
        facts = inspect_env(function or given.get("env_name", cls.env_name))
        base = {
            "action_repeat": facts.default_action_repeat,
            "random_start": cls.random_start if facts.game else 0,
            **_preset(cls, given.get("algo"), given.get("model", cls.model), facts),
            **cls.implied_by(given, facts),
            **found_in(facts, function),
        }
    config = cls(**base | _greedy_if_staged(cls, given) | given)
    changed = {
        name: value
        for name, value in config.values(*LEARNING).items()
        if name not in _IN_NAME_ALREADY and value != base.get(name, getattr(cls, name))
    }
    if config.checkpoint:
        changed |= {name: given[name] for name in given.keys() & _READS_WEIGHTS}
        changed["agent"] = config.starting_agent.identity
    stem = f"{config.algo}-{config.model}-seed{config.random_seed}"
    folder = config.run_dir or run_folder.default_folder(config.env_name, stem, changed)
    return dataclasses.replace(config, run_dir=str(folder))


def _preset(cls: type[C], algo: str | None, model: str, facts: Facts) -> dict[str, Any]:
    """Return a preset's values, moved to those that suit this environment if it is `fast`."""
    preset = cls.preset(algo, model, facts)
    for_algorithm = facts.suited.get(preset.get("algo", cls.algo), {})
    suited = {n: v for n, v in {**facts.suited, **for_algorithm}.items() if n in cls.rules()}
    return preset | (suited if model == "fast" else {})


def _inherited(
    cls: type[C], agent: SavedAgent, given: dict[str, Any], function: Any
) -> dict[str, Any]:
    """Return the settings that a new run takes from the agent that it starts from."""
    trained, rules = settings_from(cls, agent.settings), cls.rules()
    binding = [name for name in given if rules[name].shapes_weights or name in _READS_WEIGHTS]
    _refuse_changes(agent, given, binding)
    source = function or given.get("env_name") or saved_env_name(agent.settings)
    facts, algo = inspect_env(source), given.get("algo", trained.algo)
    moved = moved_to(facts, source, agent)
    base = _preset(cls, algo, trained.model, facts) | cls.implied_by(agent.settings, facts)
    # One algorithm's rates and weights would not suit another.
    base |= trained.values(*LEARNING) if algo == trained.algo else trained.values(Scope.FIXED)
    for name in ("demonstrations", "stages", "curriculum"):  # it has been through them already
        base.pop(name, None)
    base |= moved | {"algo": algo, "checkpoint": None, "starting_agent": agent}
    if agent.step >= given.get("max_step", math.inf):
        raise UsageError(
            f"{agent.path} is at step {agent.step:,} already, and --max_step counts those "
            "steps too. Raise it."
        )
    if agent.step >= (usual_length := base.get("max_step", cls.max_step)):
        base["max_step"] = agent.step + usual_length
    return base


def _refuse_changes(agent: SavedAgent, given: Mapping[str, Any], names: Any) -> None:
    for name in sorted(set(names) - {"checkpoint"}):
        if agent.settings.get(name) != given[name]:
            raise UsageError(
                f"{agent.path} was trained with --{name}={agent.settings.get(name)}, so "
                f"--{name}={given[name]} cannot take effect."
            )


def _refuse_old_folder(folder: Path) -> None:
    """Keep a new run out of an old tree, which it would hide and `--restart` would move."""
    for inner in walk(folder):
        if tf1_folders.newest_in(inner) or tf1_folders.holds_weights(inner):
            raise UsageError(
                f"--run_dir={folder} holds an old checkpoint. To train on from it, give it as "
                "--checkpoint, with another --run_dir or none."
            )
