"""Puts around the training games the wrappers that their settings ask for."""

from typing import Any

from envs.aids.curriculum import Curriculum, check_curriculum
from envs.aids.poison import Poison
from envs.aids.stages import Stages, check_stages
from envs.config import EnvConfig


def check_aids(config: EnvConfig) -> None:
    """Refuse early what `with_aids` would."""
    if config.stages:
        check_stages(config)
    if config.curriculum:
        check_curriculum(config)


def with_aids(games: Any, config: EnvConfig) -> Any:
    if config.stages:
        games = Stages(games, config)
    if config.curriculum:
        games = Curriculum(games, config)
    return Poison(games, config) if config.poison else games
