"""The size of StarCraft's screen and minimap: `32`, or `48x32` for width and height."""

import re
from typing import Any

_SIDES = range(4, 257)


def parse_resolution(value: Any) -> int | str:
    match = re.fullmatch(r"(\d{1,3})(?:x(\d{1,3}))?", str(value))
    if not match or not all(int(side) in _SIDES for side in match.groups(match[1])):
        raise ValueError(f"a number from {_SIDES[0]} to {_SIDES[-1]}, or two as in 48x32")
    width, height = map(int, match.groups(match[1]))
    return width if width == height else f"{width}x{height}"


def width_and_height(res: int | str) -> tuple[int, int]:
    width, _, height = str(res).partition("x")
    return int(width), int(height or width)
