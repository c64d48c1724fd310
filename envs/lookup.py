"""From an id or a function to an environment and what is known of it."""

import contextlib
import functools
import hashlib
import importlib
import inspect
import os
import re
import sys
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import gymnasium
from gymnasium.envs.registration import EnvSpec

from envs import grids, optional
from envs.adapter import Adapter
from envs.atari import Atari, is_plain_atari, register_old_ids
from envs.config import EnvConfig
from envs.sc2 import maps
from envs.spaces import describe_spaces, describe_team
from rlcore.errors import UsageError, suggestion

Env = gymnasium.Env[Any, Any]
Source = str | Callable[[], Any]
_OUR_PACKAGES = ("a2c", "ddpg", "dqn", "envs", "extralife", "rlcore")


class Facts(NamedTuple):
    name: str
    spaces: dict[str, Any]
    game: str | None = None
    frame_skip: tuple[int, int] = (1, 1)
    sticky_actions: float = 0.0
    frame_cap: int | None = None
    frame_rate: float | None = None
    # Where it moves the fast presets. Under an algorithm's name are values for that one alone.
    suited: Mapping[str, Any] = MappingProxyType({})
    threshold: float | None = None  # the score that counts as solving it

    @property
    def default_action_repeat(self) -> int:
        return 4 if self.game and self.frame_skip == (1, 1) else 1


def inspect_env(source: Source) -> Facts:
    """Make the environment once, to learn its spaces and dynamics."""
    if isinstance(source, str) and maps.is_starcraft(source):
        return Facts(source, maps.SPACES, frame_cap=maps.find(source).loops)
    if isinstance(source, str) and (spec := _find_spec(source)) and is_plain_atari(spec):
        return _inspect_atari(source)
    return _inspect(source)


def check_playable(env_name: str) -> None:
    """Refuse the real StarCraft unless it is installed. Loading an agent does not need it."""
    if maps.is_real_game(env_name):
        from envs.sc2.real_game import check_installed

        check_installed(maps.find(env_name))


def _inspect(source: Source) -> Facts:
    maker = env_maker(source)
    try:
        env = maker()
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(f"Cannot make {source}: {_explain(error)}") from error
    if hasattr(env, "agent_iter"):
        raise UsageError("Several players need PettingZoo's parallel_env, not the turn-based env.")
    if hasattr(env, "possible_agents"):
        with contextlib.closing(env):
            name = source if isinstance(source, str) else _label(source, env)
            limit: Any = {"frame_cap": getattr(getattr(env, "unwrapped", env), "max_cycles", None)}
            return Facts(name, describe_team(env, name), **limit | getattr(env, "facts", {}))
    if not isinstance(env, gymnasium.Env):
        raise UsageError(
            "The function must return a gymnasium.Env or a PettingZoo ParallelEnv, not "
            f"{type(env).__name__}."
        )
    with contextlib.closing(env):
        if not (hasattr(env, "action_space") and hasattr(env, "observation_space")):
            raise UsageError(
                f"{type(env).__name__} needs an action_space and an observation_space. For "
                "StarCraft, give an id such as SC2Sim/MoveToBeacon instead."
            )
        name = source if isinstance(source, str) else _label(source, env)
        known: dict[str, Any] = dict(env.facts) if isinstance(env, Adapter) else {}
        spaces = known.pop("spaces", None) or describe_spaces(env, name)
        if isinstance(env, Atari):
            return Facts(name, spaces, env.game, env.frame_skip, env.sticky_actions, env.frame_cap)
        if env.spec:
            known |= {
                "frame_cap": env.spec.max_episode_steps,
                "threshold": env.spec.reward_threshold,
            }
        if grids.is_view(env.observation_space):
            known |= grids.facts_of(env)
        return Facts(name, spaces, **known)


_inspect_atari = functools.cache(_inspect)  # loading a ROM is slow, and a ROM never changes


def env_maker(
    source: Source, pictures: bool = False, config: EnvConfig | None = None
) -> Callable[[], Env]:
    """Return a function that makes the environment, here or in a worker process."""
    if callable(source):
        return source
    if maps.is_starcraft(source):
        assert config is not None
        return _starcraft_maker(config)
    if (spec := _find_spec(source)) is None:
        if maker := optional.env_maker(source.rpartition(":")[2], pictures, config):
            return maker
        raise _unknown(source)
    optional.check_installed_for(spec)
    if is_plain_atari(spec):
        return functools.partial(Atari, **spec.kwargs)
    return functools.partial(_make_with_pictures if pictures else gymnasium.make, spec)


def _starcraft_maker(config: EnvConfig) -> Callable[[], Env]:
    """pysc2 takes a second to import, so only StarCraft's runs do that."""
    units = not maps.SCRIPTS_THAT_READ_UNITS.isdisjoint(config.scripts)
    arguments = maps.find(config.env_name).name, config.res, config.step_mul, units
    if maps.is_simulated(config.env_name):
        from envs.sc2.simulator.env import Simulator

        return functools.partial(Simulator, *arguments)
    from envs.sc2.real_game import RealGame, prepare_replay_folder

    check_playable(config.env_name)
    folder = prepare_replay_folder(config.replay_dir) if config.replay_dir else None
    return functools.partial(RealGame, *arguments, folder, config.replay_every)


def _make_with_pictures(spec: EnvSpec, **arguments: Any) -> Env:
    with contextlib.closing(gymnasium.make(spec, **arguments)) as env:
        can_draw = "rgb_array" in env.metadata.get("render_modes", ())
    if can_draw:
        arguments["render_mode"] = "rgb_array"
    return gymnasium.make(spec, **arguments)


def _find_spec(env_name: str) -> EnvSpec | None:
    module, _, env_id = env_name.rpartition(":")
    register_old_ids()
    if module:
        _import_from_user(module)
    grids.register_if_named(env_id)
    return gymnasium.registry.get(env_id)


def _unknown(env_name: str) -> UsageError:
    module, _, env_id = env_name.rpartition(":")
    known = [*gymnasium.registry, *maps.IDS, *optional.known_ids()]
    nearest = suggestion(f"ALE/{env_id}" if f"ALE/{env_id}" in known else env_id, known)
    advice = f" Importing {module} did not register it." if module else ""
    return UsageError(f"There is no environment {env_id!r}.{advice}{nearest}")


def _import_from_user(module: str) -> None:
    package = module.partition(".")[0]
    if package in _OUR_PACKAGES:
        raise UsageError(
            f"The module name {package!r} is taken by one of extralife's packages, so yours would "
            f"shadow it. Rename yours, for example to my_{package}."
        )
    if not all(part.replace("-", "_").isidentifier() for part in module.split(".")):
        raise UsageError(
            f"{module!r} is not a module name. For my_game.py, write my_game:MyGame-v0."
        )
    if os.getcwd() not in sys.path:  # an installed command does not look there by itself
        sys.path.append(os.getcwd())
    importlib.invalidate_caches()
    try:
        importlib.import_module(module)
    except Exception as error:
        raise UsageError(f"Cannot import {module} for --env_name: {_explain(error)}") from error


def _explain(error: Exception) -> str:
    """Put an error in one line, with the last place in the working folder that it came through."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    theirs = [frame for frame in frames if Path(frame.filename).parent == Path.cwd()]
    place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{place}"


def _label(function: Callable[[], Env], env: Env) -> str:
    """Name an environment that has no id, so that the same function finds its run again."""
    spec = getattr(env, "spec", None)
    name = spec.id if spec else type(env.unwrapped).__name__
    recipe = repr((str(env), _ingredients(function)))
    without_addresses = re.sub(r" at 0x[0-9a-f]+", "", recipe)
    return f"{name}@{hashlib.sha256(without_addresses.encode()).hexdigest()[:6]}"


def _ingredients(function: Any) -> Any:
    """Return the plain values that a function is made of, which tell two lambdas apart."""
    if isinstance(function, functools.partial):
        return _ingredients(function.func), function.args, function.keywords
    if not inspect.isfunction(function):
        return getattr(function, "__qualname__", type(function).__qualname__)
    outer = inspect.getclosurevars(function)
    values = [
        *function.__code__.co_consts,
        *(function.__defaults__ or ()),
        *(value for _, value in sorted({**outer.globals, **outer.nonlocals}.items())),
    ]
    return function.__qualname__, [
        v for v in values if isinstance(v, int | float | str | tuple | dict)
    ]
