"""The player's interface: selecting Marines and ordering them about, by PySC2's functions."""

from collections.abc import Sequence
from typing import Any

from envs.sc2.pysc2_imports import actions
from envs.sc2.simulator.units import ATTACK, ENEMY, HOLD, MARINE, MOVE, PATROL, Order, Unit
from envs.sc2.simulator.views import RAW_GRID, View
from envs.sc2.simulator.world import World, within_bounds

_GROUPS = 10
_ALWAYS = ("no_op", "move_camera", "select_point", "select_rect", "select_control_group")
_ORDERS = (
    *("Attack_screen", "Attack_minimap", "Move_screen", "Move_minimap", "Patrol_screen"),
    *("Patrol_minimap", "Smart_screen", "Smart_minimap", "HoldPosition_quick", "Stop_quick"),
)
_RAW_ORDERS = ("Attack_pt", "Move_pt", "Patrol_pt", "HoldPosition_quick", "Stop_quick")
_IDS = {
    name: int(actions.FUNCTIONS[name].id)
    for name in (*_ALWAYS, *_ORDERS, "select_army", "select_unit")
}
_NAMES = {id_: name for name, id_ in _IDS.items()}
_ALWAYS_IDS, _ORDER_IDS = ([_IDS[name] for name in names] for names in (_ALWAYS, _ORDERS))
_VERBS = {"Attack": ATTACK, "Move": MOVE, "Patrol": PATROL, "Smart": MOVE, "HoldPosition": HOLD}


class Controls:
    def __init__(self, world: World, screen: View, minimap: View) -> None:
        self._world, self._screen = world, screen
        self._grids = {"screen": screen, "minimap": minimap, "raw": RAW_GRID}
        self.groups: list[list[int]] = [[] for _ in range(_GROUPS)]  # of tags

    @property
    def selection(self) -> list[Unit]:
        return [marine for marine in self._world.marines if marine.selected]

    def members(self, group: int) -> list[Unit]:
        return [marine for marine in self._world.marines if marine.tag in self.groups[group]]

    def available(self) -> list[int]:
        selected, ids = len(self.selection), [*_ALWAYS_IDS]
        if selected > 1:
            ids.append(_IDS["select_unit"])
        if self._world.marines:
            ids.append(_IDS["select_army"])
        return ids + _ORDER_IDS if selected else ids

    def call(self, function: int, arguments: Sequence[Sequence[Any]]) -> None:
        """Raise ValueError for what is not available, as pysc2 does."""
        if function not in _ALWAYS_IDS and function not in self.available():
            name = actions.FUNCTIONS[function].name
            raise ValueError(f"Function {function}/{name} is currently not available")
        name, numbers = _NAMES[function], [[int(x) for x in argument] for argument in arguments]
        if name in _ORDERS:
            ability, view = name.split("_")
            self._order(ability, view, *numbers)
        elif name.startswith("select_"):
            getattr(self, f"_{name}")(*numbers)

    def call_raw(self, function: int, arguments: Sequence[Sequence[Any]]) -> None:
        """Order units by their tags. As in pysc2, that also selects them."""
        name = actions.RAW_FUNCTIONS[function].name
        if name not in _RAW_ORDERS:
            raise ValueError(f"The simulator's raw functions are {', '.join(_RAW_ORDERS)}: {name}")
        queued, tags, *pixel = ([int(x) for x in argument] for argument in arguments)
        self._select([marine for marine in self._world.marines if marine.tag in tags])
        self._order(name.partition("_")[0], "raw", queued, *pixel)

    def _select_army(self, add: list[int]) -> None:
        self._select(self._world.marines)

    def _select_point(self, act: list[int], pixel: list[int]) -> None:
        marine = self._screen.unit_at(pixel[0], pixel[1], self._world.marines)
        if marine and act[0] == actions.SelectPointAct.toggle:
            marine.selected = not marine.selected
        elif marine:  # all Marines are of one type
            self._select(
                [marine] if act[0] == actions.SelectPointAct.select else self._world.marines
            )

    def _select_rect(self, add: list[int], corner: list[int], opposite: list[int]) -> None:
        if inside := self._screen.units_within(corner, opposite, self._world.marines):
            self._select(inside + self.selection if add[0] else inside)

    def _select_unit(self, act: list[int], index: list[int]) -> None:
        selection, acts = self.selection, actions.SelectUnitAct
        if index[0] >= len(selection):
            return
        if act[0] == acts.select:
            self._select([selection[index[0]]])
        elif act[0] == acts.deselect:
            selection[index[0]].selected = False
        elif act[0] == acts.deselect_all_type:
            self._select([])

    def _select_control_group(self, act: list[int], group: list[int]) -> None:
        acts, tags = actions.ControlGroupAct, [marine.tag for marine in self.selection]
        if act[0] == acts.recall:
            self._select(self.members(group[0]) or self.selection)
        elif tags:
            is_append = act[0] in (acts.append, acts.append_and_steal)
            members = sorted({*tags, *(self.groups[group[0]] if is_append else ())})
            if act[0] in (acts.set_and_steal, acts.append_and_steal):
                self.groups = [[tag for tag in old if tag not in tags] for old in self.groups]
            self.groups[group[0]] = members

    def _select(self, chosen: list[Unit]) -> None:
        for marine in self._world.marines:
            marine.selected = marine in chosen

    def _order(self, ability: str, view: str, queued: list[int], pixel: Sequence[int] = ()) -> None:
        order = None if ability == "Stop" else Order(_VERBS[ability])
        if order and pixel:
            order = order._replace(point=within_bounds(self._grids[view].point_at(*pixel), MARINE))
            if view == "screen" and ability in ("Attack", "Smart"):
                fighters = self._world.marines + self._world.enemies
                unit = self._screen.unit_at(pixel[0], pixel[1], fighters)
                if unit and (ability == "Attack" or unit.kind.alliance == ENEMY):
                    order = Order(ATTACK, target=unit.tag)
        for marine in self.selection:
            if order and order.target == marine.tag:
                continue
            if not queued[0] or (marine.orders and marine.orders[-1].verb == HOLD):
                marine.orders, marine.prey = [], 0
            if order and order.verb == PATROL and not marine.orders:
                marine.orders = [order, Order(PATROL, marine.position)]
            elif order:
                marine.orders.append(order)
