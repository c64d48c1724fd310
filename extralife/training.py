"""The train mode."""

import contextlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from dqn import weights_folder
from dqn.config import get_config
from dqn.replay_memory import check_fits
from envs import GymEnvironment
from rlcore.errors import UsageError

if TYPE_CHECKING:
    from dqn.policy import Policy
    from rlcore.loop import TrainReport

_ONLY_FOR_PLAY = {"n_episode": "; evaluation takes --test_episodes", "video": ""}


def train(settings: Mapping[str, Any], started: float) -> tuple["Policy", "TrainReport"]:
    for name in settings.keys() & _ONLY_FOR_PLAY:
        raise UsageError(f"--{name} is for playing, with --is_train=False{_ONLY_FOR_PLAY[name]}.")
    config = get_config(**settings)
    check_fits(config)  # before the seconds that TensorFlow takes to import
    if config.save_weight:
        weights_folder.check_writable()
    with contextlib.closing(GymEnvironment(config)) as environment:
        from dqn.agent import Agent
        from rlcore import loop

        agent = Agent(config, environment)
        report = loop.train(agent.run, started)
    if config.save_weight:
        weights_folder.write(agent.q_network, agent.config, agent.step)
    return agent.policy, report
