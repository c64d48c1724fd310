"""Between PySC2's observations and function calls, and an agent's arrays."""

from typing import Any

import numpy as np
from gymnasium import spaces

from envs.config import EnvConfig
from envs.sc2.layouts import LAYOUTS, PLAYER_FEATURES, SPATIAL_ARGUMENTS
from envs.sc2.pysc2_imports import actions
from envs.sc2.resolution import width_and_height
from rlcore.errors import UsageError


class FeaturePreprocessor:
    """Makes a NumPy record of an observation, which stacks, slices and saves like any screen.

    Its fields are `screen` and perhaps `minimap` [layers, y, x], `player` and `available`.
    """

    shape = ()

    def __init__(self, config: EnvConfig) -> None:
        self._layout, self._res = LAYOUTS[config.layout], config.res
        self._size = width_and_height(config.res)[::-1]
        self._rows = {view: [x.row for x in layers] for view, layers in self._layout.views.items()}
        self._functions = np.array(self._layout.functions)
        self.dtype = np.dtype(
            [
                ("player", np.int32, (PLAYER_FEATURES,)),
                *((view, np.uint16, (len(rows), *self._size)) for view, rows in self._rows.items()),
                ("available", np.bool_, (len(self._functions),)),
            ],
            align=True,
        )

    @property
    def space(self) -> spaces.Dict:
        fields: Any = {name: self.dtype[name] for name in ("player", *self._rows)}
        boxes = {
            name: spaces.Box(0, np.iinfo(field.base).max, field.shape, field.base)
            for name, field in fields.items()
        }
        return spaces.Dict({**boxes, "available": spaces.MultiBinary(len(self._functions))})

    def __str__(self) -> str:
        views = " and ".join(f"{len(rows)} {view} layers" for view, rows in self._rows.items())
        height, width = self._size
        return f"{views} of {width}x{height}, with {len(self._functions)} functions"

    def __call__(self, observation: Any) -> np.ndarray:
        record = np.zeros((), self.dtype)
        for view, rows in self._rows.items():
            stack = _part(observation, f"feature_{view}")
            if stack.shape[1:] != self._size or len(stack) <= rows[-1]:
                raise UsageError(
                    f"Expected feature_{view} with at least {rows[-1] + 1} layers at "
                    f"--res={self._res}, layers first, not {stack.shape}."
                )
            record[view] = stack[rows]
        record["player"] = _part(observation, "player")
        is_available = np.zeros(len(actions.FUNCTIONS), bool)
        is_available[_part(observation, "available_actions").astype(int)] = True
        record["available"] = is_available[self._functions]
        return record


class FunctionDecoder:
    """An action is the function's place in the layout, then a value of each type of argument."""

    def __init__(self, config: EnvConfig) -> None:
        self._layout = LAYOUTS[config.layout]
        self._width, height = width_and_height(config.res)
        self.space = spaces.MultiDiscrete(list(self._layout.sizes(self._width * height).values()))

    def __call__(self, action: Any) -> Any:
        values = dict(zip(self._layout.parts, map(int, action), strict=True))
        function = self._layout.functions[values["function"]]
        arguments = [
            self._point(values[kind.name])
            if kind.name in SPATIAL_ARGUMENTS
            else [values.get(kind.name, 0)]
            for kind in actions.FUNCTIONS[function].args
        ]
        return actions.FunctionCall(function, arguments)

    def _point(self, pixel: int) -> list[int]:
        y, x = divmod(pixel, self._width)
        return [x, y]


def _part(observation: Any, key: str) -> np.ndarray:
    try:
        return np.asarray(observation[key])  # pysc2's own array type breaks under indexing
    except (KeyError, IndexError, TypeError):
        raise UsageError(
            f"Expected a PySC2 observation, such as `timestep.observation`, with {key!r}."
        ) from None
