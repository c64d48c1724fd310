"""Puts around the training games the wrappers that their settings ask for."""

from typing import Any

from envs.aids.curriculum import Curriculum
from envs.aids.poison import Poison
from envs.aids.stages import Stages
from envs.config import EnvConfig


def with_aids(games: Any, config: EnvConfig) -> Any:
    if config.stages:
        games = Stages(games, config)
    if config.curriculum:
        games = Curriculum(games, config)
    return Poison(games, config) if config.poison else games
