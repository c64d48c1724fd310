"""Units and their orders. The figures are those of game version 4.10, in game seconds."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

SELF, NEUTRAL, ENEMY = 1, 3, 4  # the values of `player_relative`
MOVE, ATTACK, PATROL, HOLD = "move", "attack", "patrol", "hold"


class Kind(NamedTuple):
    type_id: int
    alliance: int
    player_id: int
    radius: float
    life: float = 0
    armour: float = 0
    speed: float = 0
    damage: float = 0
    range: float = 0  # from edge to edge, as is `scan`
    scan: float = 0
    period: float = 0
    wind_up: float = 0
    healing: float = 0
    bounty: int = 0  # what killing it adds to `killed_value_units`: its minerals and gas


MARINE = Kind(48, SELF, 1, 0.375, 45, 0, 2.25, 6, range=5, scan=5.5, period=0.8608, wind_up=0.05)
ROACH = Kind(110, ENEMY, 2, 0.5, 145, 1, 2.25, 16, 4, 5, 2, 0.167, healing=0.2734, bounty=100)
BEACON = Kind(317, NEUTRAL, 16, 1.875)
SHARD = Kind(1680, NEUTRAL, 16, 0.5)
_KINDS = {kind.type_id: kind for kind in (MARINE, ROACH, BEACON, SHARD)}


class Order(NamedTuple):
    verb: str
    point: complex = 0j
    target: int = 0  # the tag of the unit to attack, if not the point


@dataclass(slots=True, eq=False)
class Unit:
    tag: int
    kind: Kind
    position: complex
    life: float
    selected: bool = False
    cooldown: float = 0
    prey: int = 0  # the tag of the unit that it has picked a fight with unasked
    orders: list[Order] = field(default_factory=list)

    def gap_to(self, other: "Unit") -> float:
        return abs(other.position - self.position) - self.kind.radius - other.kind.radius

    def to_json(self) -> list[Any]:
        orders = [[verb, point.real, point.imag, target] for verb, point, target in self.orders]
        rest = [self.life, self.selected, self.cooldown, self.prey]
        return [self.tag, self.kind.type_id, self.position.real, self.position.imag, rest, orders]

    @classmethod
    def from_json(cls, values: list[Any]) -> "Unit":
        tag, type_id, x, y, rest, orders = values
        unit = cls(tag, _KINDS[type_id], complex(x, y), *rest)
        unit.orders = [Order(verb, complex(x, y), target) for verb, x, y, target in orders]
        return unit
