"""The screen and the minimap: between points and pixels, and from units to feature layers."""

import array
import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from envs.sc2.maps import RAW_RESOLUTION
from envs.sc2.pysc2_imports import features, named_array
from envs.sc2.simulator.units import Unit
from envs.sc2.simulator.world import EAST, NORTH, SOUTH, WEST, World

_SCREEN_CORNER, _SCREEN_SPAN = 21 + 37j, 24  # the camera is locked
_MINIMAP_CORNER, _MINIMAP_SPAN = 64j, 64
_VISIBLE, _FULL_COVER = 2, 16
_DENSITY = features.SCREEN_FEATURES.unit_density.index
_SMOOTH_DENSITY = features.SCREEN_FEATURES.unit_density_aa.index
_UNIT_LAYERS = (
    *("player_id", "player_relative", "selected"),  # the minimap shows only these
    *("unit_type", "unit_hit_points", "unit_hit_points_ratio"),
)
_UNIT_COLUMNS = [
    features.FeatureUnit[name]
    for name in (
        *("unit_type", "alliance", "owner"),
        *("health", "is_selected", "order_length", "tag", "x", "y"),
    )
]


class Grid:
    """A square of the map, whose north-west corner is pixel (0, 0)."""

    def __init__(self, corner: complex, span: float, size: tuple[int, int]) -> None:
        self._corner, (self._width, self._height) = corner, size
        self._x_scale, self._y_scale = self._width / span, self._height / span

    def point_at(self, x: Any, y: Any) -> Any:
        """Return the centre of a pixel on the map."""
        return self._corner + (x + 0.5) / self._x_scale - 1j * (y + 0.5) / self._y_scale

    def table(self, units: list[Unit], with_tags: bool) -> Any:
        """Return pysc2's rows for these units, with their positions in pixels."""
        rows = np.zeros((len(units), len(features.FeatureUnit)), np.int64)
        rows[:, _UNIT_COLUMNS] = [
            (
                *(unit.kind.type_id, unit.kind.alliance, unit.kind.player_id),
                *(math.ceil(unit.life), unit.selected, len(unit.orders), unit.tag * with_tags),
                (unit.position - self._corner).real * self._x_scale,
                (self._corner - unit.position).imag * self._y_scale,
            )
            for unit in units
        ]
        return named_array.NamedNumpyArray(rows, [None, features.FeatureUnit])


RAW_GRID = Grid(_MINIMAP_CORNER, _MINIMAP_SPAN, (RAW_RESOLUTION, RAW_RESOLUTION))


class View(Grid):
    """A grid with feature layers."""

    def __init__(self, stack: Any, corner: complex, span: float, size: tuple[int, int]) -> None:
        super().__init__(corner, span, size)
        self._is_screen = stack is features.SCREEN_FEATURES
        painted = _UNIT_LAYERS if self._is_screen else _UNIT_LAYERS[:3]
        self._rows = np.array([[getattr(stack, name).index] for name in painted])
        empty = np.zeros((len(stack), self._height, self._width), np.int32)
        ys, xs = np.indices(empty.shape[1:])
        centres = self.point_at(xs, ys)
        is_ground = _inside(centres, complex(WEST, NORTH), EAST - WEST, NORTH - SOUTH)
        empty[stack.visibility_map.index] = _VISIBLE
        empty[stack.height_map.index] = 255 * is_ground
        empty[[stack.pathable.index, stack.buildable.index]] = is_ground
        if not self._is_screen:
            empty[stack.camera.index] = _inside(centres, _SCREEN_CORNER, _SCREEN_SPAN, _SCREEN_SPAN)
        self._terrain = named_array.NamedNumpyArray(empty, [type(stack), None, None])
        self._backdrop = self._terrain
        self._props: list[Unit] = []  # those on the backdrop, which never move

    def unit_at(self, x: int, y: int, units: Sequence[Unit]) -> Unit | None:
        """Return the one of these units that the layers show at this pixel."""
        pixel = y * self._width + x
        return next((unit for unit in reversed(units) if pixel in self.pixels_of(unit)), None)

    def units_within(self, a: Sequence[int], b: Sequence[int], units: list[Unit]) -> list[Unit]:
        """Return those that show in the rectangle between two pixels."""
        (left, right), (top, bottom) = sorted((a[0], b[0])), sorted((a[1], b[1]))
        return [
            unit
            for unit in units
            if any(
                left <= pixel % self._width <= right and top <= pixel // self._width <= bottom
                for pixel in self.pixels_of(unit)
            )
        ]

    def pixels_of(self, unit: Unit) -> tuple[int, ...]:
        """Return the pixels whose centres the unit covers, or else the one under its own."""
        offset, radius = unit.position - self._corner, unit.kind.radius
        x, y = offset.real * self._x_scale, -offset.imag * self._y_scale
        x_reach, y_reach = radius * self._x_scale, radius * self._y_scale
        if x_reach > 0.5 or y_reach > 0.5:
            covered = _ellipse(x, y, x_reach, y_reach, self._width, self._height)
            if covered:
                return covered
        return (int(y) * self._width + int(x),)

    def layers(self, world: World) -> Any:
        if world.props != self._props:
            self._backdrop, self._props = self._paint(self._terrain, world.props), [*world.props]
        return self._paint(self._backdrop, world.marines + world.enemies)

    def _paint(self, under: Any, units: list[Unit]) -> Any:
        picture = under.copy()  # it keeps the layers' names, which are slow to make
        pixels: list[int] = []
        values = array.array("i")  # which NumPy reads far faster than a list
        for unit in units:
            kind, covered = unit.kind, self.pixels_of(unit)
            shown = [kind.player_id, kind.alliance, unit.selected]
            if self._is_screen:
                ratio = int(255 * unit.life / kind.life) if kind.life else 0
                shown += kind.type_id, math.ceil(unit.life), ratio
            pixels += covered
            values.fromlist(shown * len(covered))
        flat, where = np.asarray(picture).reshape(len(picture), -1), np.array(pixels, int)
        flat[self._rows, where] = np.frombuffer(values, np.int32).reshape(-1, len(self._rows)).T
        if self._is_screen:
            density = flat[_DENSITY, where] + np.bincount(where)[where]
            flat[_DENSITY, where], flat[_SMOOTH_DENSITY, where] = density, _FULL_COVER * density
        return picture


def screen_view(size: tuple[int, int]) -> View:
    return View(features.SCREEN_FEATURES, _SCREEN_CORNER, _SCREEN_SPAN, size)


def minimap_view(size: tuple[int, int]) -> View:
    return View(features.MINIMAP_FEATURES, _MINIMAP_CORNER, _MINIMAP_SPAN, size)


@functools.lru_cache(1024)  # most units stand still
def _ellipse(
    x: float, y: float, x_reach: float, y_reach: float, width: int, height: int
) -> tuple[int, ...]:
    pixels: list[int] = []
    for row in range(max(round(y - y_reach), 0), min(round(y + y_reach), height)):
        half = x_reach * math.sqrt(max(1 - ((row + 0.5 - y) / y_reach) ** 2, 0))
        first, stop = max(round(x - half), 0), min(round(x + half), width)
        pixels += range(row * width + first, row * width + stop)
    return tuple(pixels)


def _inside(points: np.ndarray, corner: complex, width: float, height: float) -> np.ndarray:
    east, south = (points - corner).real, -(points - corner).imag
    return (east >= 0) & (east <= width) & (south >= 0) & (south <= height)
