"""Completes a user's settings from a saved run or agent, a preset and the environment."""

import dataclasses
import math
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from envs.aids.parsing import split_stage
from envs.config import EnvConfig
from envs.lookup import Facts, Source, inspect_env
from envs.sc2 import maps
from rlcore import run_folder, tf1_folders
from rlcore.errors import UsageError
from rlcore.interfaces import SavedAgent
from rlcore.settings import LEARNING, Scope

C = TypeVar("C", bound=EnvConfig)
Opener = Callable[[str, Mapping[str, Any]], SavedAgent]  # of a checkpoint and the given settings

# An old checkpoint can be read in several ways, each of which makes another run.
_READS_WEIGHTS = {"saved_format", "preprocessing"}
_LAYER_FILE = re.compile(r"(l\d|l4_val|l4_adv|q|val|adv)_(w|b|w_out|w_b)\.(npy|pkl)")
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
            given["env_name"] = _saved_env_name(earlier)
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
        source = function or given.get("env_name") or _saved_env_name(saved)
        found = _found_in(inspect_env(source), function)
        if function and str(saved.get("env_name")).split("@")[0] == found["env_name"].split("@")[0]:
            found["env_name"] = saved["env_name"]  # the folder is known, so the digest has no say
        run_folder.refuse_fixed_changes(cls, saved, {**given_with_folder, **found})
        config = _build(cls, saved, {**given_with_folder, **found})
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
    _build(cls, agent.settings, {})  # refuses damaged settings before anything relies on them
    if function or "env_name" in given or needs_env:
        source = function or given.get("env_name") or _saved_env_name(agent.settings)
        given = _moved_to(inspect_env(source), source, agent) | given
    config = _build(cls, agent.settings, given)
    config.refuse_idle(given)
    return config


def _check_stage_settings(config: EnvConfig, given: Mapping[str, Any]) -> None:
    if config.test_ep or config.samples_in_play or not config.test_step:
        raise UsageError(
            "Greedy evaluations clear --stages, so it takes no --test_ep above 0, --nogreedy or "
            "--test_step=0."
        )
    stages = ",".join(config.stages or ())
    if ":" in stages and "stages" not in given:  # no file gets to choose what code is imported
        raise UsageError(
            f"This run's stages import modules. If you trust them, add --stages={stages}"
        )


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
            **_found_in(facts, function),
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
    trained, rules = _build(cls, agent.settings, {}), cls.rules()
    binding = [name for name in given if rules[name].shapes_weights or name in _READS_WEIGHTS]
    _refuse_changes(agent, given, binding)
    source = function or given.get("env_name") or _saved_env_name(agent.settings)
    facts, algo = inspect_env(source), given.get("algo", trained.algo)
    moved = _moved_to(facts, source, agent)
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


def _found_in(facts: Facts, source: Source | None) -> dict[str, Any]:
    make_env = source if callable(source) else None
    return {"env_name": facts.name, "spaces": facts.spaces, "make_env": make_env}


def _moved_to(facts: Facts, source: Source, agent: SavedAgent) -> dict[str, Any]:
    """Return the settings that put an agent in this environment, if it fits there."""
    trained_in = agent.settings["spaces"]
    for part in ("actions", "kind", *(["observations"] if facts.game is None else [])):
        if facts.spaces[part] != trained_in.get(part):
            had, has = trained_in[part], facts.spaces[part]
            if part == "actions":
                had, has = _in_words(had), _in_words(has)
            raise UsageError(
                f"{agent.path} does not fit {facts.name}: it was trained on "
                f"{agent.settings['env_name']}, with {part} {had}, not {has}."
            )
    has_own_players = any(agent.settings.get(name) for name in ("rivals", "central_critic"))
    if has_own_players and facts.spaces != trained_in:
        raise UsageError(
            f"{agent.path} does not fit {facts.name}: it has a network for each of the players "
            f"{', '.join(trained_in['players'])}."
        )
    buttons, name = agent.settings.get("buttons"), agent.settings["env_name"]
    if buttons and facts.game != inspect_env(_saved_env_name(agent.settings)).game:
        raise UsageError(
            f"{agent.path} does not fit {facts.name}: it has the {len(buttons)} actions that "
            f"{name} once had."
        )
    moved = _found_in(facts, source)
    if facts.game and facts.name != agent.settings.get("env_name"):
        # Keep any repeat beyond what the id itself called for, and never skip twice by accident.
        usual = 4 if "NoFrameskip" in agent.settings["env_name"] else 1
        beyond = max(agent.settings["action_repeat"] // usual, 1)
        moved["action_repeat"] = beyond * facts.default_action_repeat
    if maps.is_starcraft(facts.name):
        if agent.settings.get("layout") == "lean" and maps.find(facts.name).layout != "lean":
            raise UsageError(
                f"{agent.path} does not fit {facts.name}: its --layout=lean lacks the layers and "
                "functions that this map needs. Train with --layout=broad."
            )
        if maps.is_real_game(facts.name) != maps.is_real_game(name):
            moved["envs"] = maps.REAL_GAMES if maps.is_real_game(facts.name) else EnvConfig.envs
    return moved


def _in_words(actions: Mapping[str, Any]) -> str:
    if actions["type"] == "Box":
        return f"from {actions['low']} to {actions['high']}"
    return f"{actions['n']} from {actions['start']}" if "n" in actions else "of StarCraft"


def _saved_env_name(saved: Mapping[str, Any]) -> str:
    name = str(saved.get("env_name"))
    if "@" in name:
        raise UsageError(
            f"This was trained from Python, on a function that makes {name.split('@')[0]}. Pass "
            "that function again, or to play name an environment with --env_name."
        )
    if ":" in name:  # no file gets to choose what code is imported
        raise UsageError(
            f"This was trained on {name}, which means importing a module. If you trust that "
            f"module, add --env_name={name}"
        )
    return name


def _refuse_changes(agent: SavedAgent, given: Mapping[str, Any], names: Any) -> None:
    for name in sorted(set(names) - {"checkpoint"}):
        if agent.settings.get(name) != given[name]:
            raise UsageError(
                f"{agent.path} was trained with --{name}={agent.settings.get(name)}, so "
                f"--{name}={given[name]} cannot take effect."
            )


def _build(cls: type[C], saved: Mapping[str, Any], given: Mapping[str, Any]) -> C:
    """Lay given settings over saved ones. A file has no say in what this command does."""
    rules = cls.rules()
    for name in saved:
        if name not in rules or rules[name].scope is Scope.SESSION:
            raise UsageError(f"The saved settings hold {name!r}, which is not a setting of a run.")
    try:
        return cls(**{**saved, **given})
    except (KeyError, TypeError) as error:
        raise UsageError(f"The saved settings are damaged: {error!r}") from error


def _refuse_old_folder(folder: Path) -> None:
    """Keep a new run out of an old tree, which it would hide and `--restart` would move."""
    for inner in tf1_folders.walk(folder):
        if tf1_folders.newest_in(inner) or any(
            _LAYER_FILE.fullmatch(p.name) for p in inner.glob("*")
        ):
            raise UsageError(
                f"--run_dir={folder} holds an old checkpoint. To train on from it, give it as "
                "--checkpoint, with another --run_dir or none."
            )
