"""Packages that only some environments need, and what our adapters for them share."""

import importlib.util
from typing import Any

from rlcore.errors import UsageError

# By module: extralife's extra, and the packages to install.
_EXTRAS = {
    "Box2D": ("box2d", "box2d"),
    "envpool": ("football", "envpool"),
    "minigrid": ("minigrid", "minigrid"),
    "mpe2": ("teams", "'mpe2>=1.2' 'pettingzoo>=1.28'"),
    "multi_agent_ale_py": ("pong", "multi-agent-ale-py 'pettingzoo>=1.28'"),
    "pettingzoo": ("teams", "'mpe2>=1.2' 'pettingzoo>=1.28'"),
    "stable_retro": ("retro", "stable-retro"),
}
_BUILT_FROM_SOURCE = {
    "gfootball": "pip install gfootball (see github.com/google-research/football for its tools)",
    "hfo": "build github.com/LARG/HFO, then in its folder run: pip install .",
}


class Adapter:
    """An environment of ours. Its `facts` are fields of `envs.lookup.Facts`."""

    facts: dict[str, Any]


def is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def require(env_name: str, *modules: str) -> None:
    for module in (module for module in modules if not is_installed(module)):
        if module in _BUILT_FROM_SOURCE:
            raise UsageError(
                f"{env_name} needs the {module} package, which has to be compiled: "
                f"{_BUILT_FROM_SOURCE[module]}"
            )
        extra, packages = _EXTRAS[module]
        raise UsageError(f"{env_name} needs extralife's {extra} extra: pip install {packages}")
