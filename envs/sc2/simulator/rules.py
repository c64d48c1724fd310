"""Each map's script: where units appear, and what scores."""

import abc
from collections.abc import Sequence

from envs.sc2.simulator.units import BEACON, MARINE, ROACH, SHARD, Unit
from envs.sc2.simulator.world import EAST, NORTH, SOUTH, WEST, World

Area = tuple[float, float, float, float]  # west, east, south, north
_GROUND: Area = (WEST, EAST, SOUTH, NORTH)
_CENTRE = 33 + 28j


class Rules(abc.ABC):
    loops_per_tick = 1  # more is faster, and coarser
    minerals_per_point = 0

    def __init__(self, world: World) -> None:
        self.world = world

    @abc.abstractmethod
    def set_up(self) -> None: ...

    @abc.abstractmethod
    def score_tick(self, dead: list[Unit]) -> int:
        """Apply the map's triggers after a tick in which these died, and return the points."""

    def random_point(self, area: Area, avoid: Sequence[tuple[complex, float]] = ()) -> complex:
        """Return a point of the area that keeps the given distance from each given point."""
        west, east, south, north = area
        while True:
            point = complex(
                self.world.rng.uniform(west, east), self.world.rng.uniform(south, north)
            )
            if all(abs(point - other) >= distance for other, distance in avoid):
                return point


class MoveToBeacon(Rules):
    REACH = 1.25

    def set_up(self) -> None:
        self.world.spawn(MARINE, self.random_point(_GROUND))
        self._place_beacon()

    def score_tick(self, dead: list[Unit]) -> int:
        (beacon,) = self.world.props
        if not any(abs(m.position - beacon.position) <= self.REACH for m in self.world.marines):
            return 0
        self.world.remove(beacon)
        self._place_beacon()
        return 1

    def _place_beacon(self) -> None:
        avoid = [(_CENTRE, 4), (self.world.marines[0].position, 5)]
        self.world.spawn(BEACON, self.random_point((23.5, 42.5, 21.5, 34.5), avoid))


class CollectMineralShards(Rules):
    REACH = 1 + MARINE.radius + SHARD.radius  # from edge to edge, which fits the published scores
    loops_per_tick = 2
    minerals_per_point = 100

    def set_up(self) -> None:
        for _ in range(2):
            self.world.spawn(MARINE, self.random_point(_GROUND))
        self._scatter_shards()

    def score_tick(self, dead: list[Unit]) -> int:
        points, reach = 0, self.REACH
        for marine in self.world.marines:
            here = marine.position
            for shard in [s for s in self.world.props if abs(s.position - here) <= reach]:
                self.world.remove(shard)
                points += 1
        if not self.world.props:
            self._scatter_shards()
        return points

    def _scatter_shards(self) -> None:
        avoid = [(marine.position, 2) for marine in self.world.marines]
        for _ in range(20):
            self.world.spawn(SHARD, self.random_point((23, 43, 21, 35), avoid))


class DefeatRoaches(Rules):
    loops_per_tick = 4  # weapons carry the remainder of their periods over

    def set_up(self) -> None:
        self._begin_wave([MARINE.life] * 9)

    def score_tick(self, dead: list[Unit]) -> int:
        if self.world.marines and not self.world.enemies:
            self._begin_wave([marine.life for marine in self.world.marines] + [MARINE.life] * 5)
        return sum(10 if unit.kind is ROACH else -1 for unit in dead)

    def _begin_wave(self, lives: list[float]) -> None:
        for survivor in list(self.world.marines):
            self.world.remove(survivor)
        ours, theirs = (self.random_point((west, west + 4, 25, 31)) for west in (24, 38))
        if self.world.rng.random() < 0.5:
            ours, theirs = theirs, ours
        for index, life in enumerate(lives):
            # A line from its middle outwards; a second rank forms where the first is full.
            rank, place = divmod(index, 9)
            north = (place + 1) // 2 * (1 if place % 2 else -1)
            behind = 0.75 * rank * (1 if ours.real > theirs.real else -1)
            marine = self.world.spawn(MARINE, ours + complex(behind, north))
            marine.life, marine.selected = life, True
        for offset in (0.5j, -0.5j, 1.5j, -1.5j):
            self.world.spawn(ROACH, theirs + offset)


RULES = {rules.__name__: rules for rules in (MoveToBeacon, CollectMineralShards, DefeatRoaches)}
