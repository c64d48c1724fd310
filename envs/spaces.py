"""Describes an environment's spaces as JSON, so that an agent file needs no environment."""

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from envs.atari import Atari
from rlcore.errors import UsageError

_MIN_PICTURE_SIDE = 20  # smaller grids are read as vectors
_MAX_CHANNELS = 16
_RANGES_OF_BRIGHTNESS = ([0, 1], [-1, 1], [0, 255])  # other numbers might not survive as bytes


def describe_spaces(env: gymnasium.Env[Any, Any], env_name: str) -> dict[str, Any]:
    """Return the `kind` (atari, pixels or vector), `observations` and `actions`."""
    actions = _describe_actions(env.action_space, env_name)
    observations = _describe(env.observation_space)
    kind = (
        "atari" if isinstance(env, Atari) else "pixels" if _is_picture(observations) else "vector"
    )
    return {"kind": kind, "observations": observations, "actions": actions}


def _describe_actions(space: gymnasium.Space[Any], env_name: str) -> dict[str, Any]:
    if isinstance(space, spaces.Discrete):
        return _describe(space)
    if not (isinstance(space, spaces.Box) and space.dtype.kind == "f"):
        raise UsageError(
            f"Actions must be Discrete or a Box of floats, but {env_name} has {_one_line(space)}."
        )
    low, high = (
        [bound if math.isfinite(bound) else None for bound in bounds.ravel().tolist()]
        for bounds in (space.low, space.high)
    )
    shape, dtype = list(space.shape), str(space.dtype)
    return {"type": "Box", "shape": shape, "dtype": dtype, "low": low, "high": high}


def has_channels_first(shape: list[int]) -> bool:
    return len(shape) == 3 and shape[0] < shape[2]


def _is_picture(space: dict[str, Any]) -> bool:
    if space["type"] != "Box" or len(space["shape"]) not in (2, 3):
        return False
    if space["dtype"] != "uint8" and space["range"] not in _RANGES_OF_BRIGHTNESS:
        return False
    shape = space["shape"]
    height, width, *channels = [*shape[1:], shape[0]] if has_channels_first(shape) else shape
    return min(height, width) >= _MIN_PICTURE_SIDE and sum(channels) <= _MAX_CHANNELS


def _describe(space: gymnasium.Space[Any]) -> dict[str, Any]:
    match space:
        case spaces.Box():
            low, high = float(space.low.min()), float(space.high.max())
            bounds = [low, high] if math.isfinite(high - low) and low < high else None
            shape, dtype = list(space.shape), str(space.dtype)
            return {"type": "Box", "shape": shape, "dtype": dtype, "range": bounds}
        case spaces.MultiBinary():
            return {"type": "Box", "shape": list(space.shape), "dtype": "int8", "range": [0, 1]}
        case spaces.Discrete():
            return {"type": "Discrete", "n": int(space.n), "start": int(space.start)}
        case spaces.MultiDiscrete():
            return {
                "type": "MultiDiscrete",
                "n": space.nvec.tolist(),
                "start": space.start.tolist(),
            }
        case spaces.Tuple():
            return {"type": "Tuple", "parts": [_describe(part) for part in space]}
        case spaces.Dict():
            return {
                "type": "Dict",
                "parts": [[key, _describe(part)] for key, part in space.items()],
            }
    raise UsageError(
        f"Observations must be arrays, numbers, or tuples or dicts of them, not {_one_line(space)}."
        " Wrap the environment to leave that part out."
    )


def rebuild(space: dict[str, Any]) -> gymnasium.Space[Any]:
    """Return a space that flattens observations as the described one does."""
    match space["type"]:
        case "Box":
            return spaces.Box(-np.inf, np.inf, space["shape"], np.float32)
        case "Discrete":
            return spaces.Discrete(space["n"], start=space["start"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(space["n"], start=space["start"])
        case "Tuple":
            return spaces.Tuple(map(rebuild, space["parts"]))
        case "Dict":
            return spaces.Dict([(key, rebuild(part)) for key, part in space["parts"]])
    raise ValueError(f"unknown space {space['type']!r}")


def _one_line(space: gymnasium.Space[Any]) -> str:
    return " ".join(str(space).split())[:100]
