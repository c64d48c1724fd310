"""The choices of which feature layers an agent sees and which functions it may call.

A saved agent names its layout, so a released one must never change.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from envs.sc2.pysc2_imports import actions, features

SPATIAL_ARGUMENTS = ("screen", "minimap", "screen2")
PLAYER_FEATURES = len(features.Player)


class Layer(NamedTuple):
    name: str
    row: int  # in pysc2's stack of layers
    scale: int  # one more than its largest value
    is_categorical: bool


class Layout:
    def __init__(
        self,
        screen: Iterable[Layer],
        minimap: Iterable[Layer],
        functions: Iterable[int],
        id_count: int = len(actions.FUNCTIONS),
        left_at_0: Collection[str] = (),
    ) -> None:
        """`left_at_0` names the types of argument that the agent does not choose."""
        views = {"screen": list(screen), "minimap": list(minimap)}
        self.views = {view: layers for view, layers in views.items() if layers}
        self.functions = sorted(map(int, functions))
        # Each function id's place among ours; the ids that we lack come after the last.
        self.places = np.full(id_count, len(self.functions))
        self.places[self.functions] = range(len(self.functions))
        takes = [[kind.name for kind in actions.FUNCTIONS[id_].args] for id_ in self.functions]
        chosen = {name for taken in takes for name in taken} - set(left_at_0)
        self._arguments = [kind for kind in actions.TYPES if kind.name in chosen]
        # An action has a number for each part; `uses` tells which count under each function.
        self.parts = ["function", *(kind.name for kind in self._arguments)]
        self.uses = np.array([[p in ("function", *taken) for p in self.parts] for taken in takes])

    def sizes(self, pixels: int) -> dict[str, int]:
        """Return the number of values of each part of an action."""
        return {"function": len(self.functions)} | {
            kind.name: pixels if kind.name in SPATIAL_ARGUMENTS else kind.sizes[0]
            for kind in self._arguments
        }


def _layers(stack: Iterable[features.Feature], *names: str) -> list[Layer]:
    return [
        Layer(layer.name, layer.index, layer.scale, layer.type == features.FeatureType.CATEGORICAL)
        for layer in stack
        if not names or layer.name in names
    ]


def _ids(*names: str) -> list[int]:
    return [actions.FUNCTIONS[name].id for name in names]


_SCREEN, _MINIMAP = features.SCREEN_FEATURES, features.MINIMAP_FEATURES
_LEAN_SCREEN = ("player_relative", "selected", "unit_hit_points_ratio")
_LEAN_FUNCTIONS = _ids("no_op", "select_point", "select_army", "Attack_screen", "Move_screen")
_BROAD_FUNCTIONS = _LEAN_FUNCTIONS + _ids(
    *("move_camera", "select_rect", "select_idle_worker", "Attack_minimap"),
    *("Harvest_Gather_screen", "Train_SCV_quick", "Train_Marine_quick"),
    *("Build_SupplyDepot_screen", "Build_Barracks_screen", "Build_Refinery_screen"),
    "Build_CommandCenter_screen",
)
# Orders queued at random are carried out long after, which makes learning several times slower.
_NEVER_QUEUE = ("queued",)
LAYOUTS = {
    "lean": Layout(_layers(_SCREEN, *_LEAN_SCREEN), [], _LEAN_FUNCTIONS, left_at_0=_NEVER_QUEUE),
    "broad": Layout(
        _layers(_SCREEN, *_LEAN_SCREEN, "unit_type", "visibility_map"),
        _layers(_MINIMAP, "visibility_map", "camera", "player_relative", "selected"),
        _BROAD_FUNCTIONS,
        left_at_0=_NEVER_QUEUE,
    ),
    "full": Layout(_layers(_SCREEN), _layers(_MINIMAP), range(len(actions.FUNCTIONS))),
    # Since pysc2 1.2, layers, unit types and functions have only been added at the end.
    "pysc2-1.2": Layout(
        [x._replace(scale=1850) if x.name == "unit_type" else x for x in _layers(_SCREEN)[:17]],
        _layers(_MINIMAP)[:7],
        range(524),
        id_count=524,
    ),
}
