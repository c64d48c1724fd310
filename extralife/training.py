"""The train mode."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import a2c.config
import a2c.memory
import ddpg.config
import dqn.config
import dqn.replay_memory
from dqn import weights_folder
from envs import GymEnvironment
from extralife import algorithms, policies, shipped
from extralife.family_choice import family_for_training
from rlcore import run_folder
from rlcore.errors import UsageError

if TYPE_CHECKING:
    from rlcore.interfaces import Policy
    from rlcore.loop import TrainReport

_ONLY_FOR_PLAY = {
    "n_episode": "; evaluation takes --test_episodes",
    "video": "",
    "script": "",
    "side": "",
    "opponent": "",
}


def train(settings: Mapping[str, Any], started: float) -> tuple["Policy", "TrainReport"]:
    for name in settings.keys() & _ONLY_FOR_PLAY:
        raise UsageError(f"--{name} is for playing, with --is_train=False{_ONLY_FOR_PLAY[name]}.")
    family = family_for_training(settings)
    algorithms.refuse_foreign(family, settings)
    trainers = {
        algorithms.DQN: _train_dqn,
        algorithms.A2C: _train_a2c,
        algorithms.DDPG: _train_ddpg,
    }
    return trainers[family](settings, started)


# They refuse what they can, and start the workers, before TensorFlow's slow import.


def _train_dqn(settings: Mapping[str, Any], started: float) -> tuple["Policy", "TrainReport"]:
    config = dqn.config.get_config(**settings)
    dqn.replay_memory.check_fits(config)
    if config.save_weight:
        weights_folder.check_writable()
    with contextlib.closing(GymEnvironment(config)) as environment:
        from dqn.agent import Agent
        from dqn.master import Master
        from dqn.rivals import Rivals
        from rlcore import loop

        if config.rivals:
            rivals = Rivals(config, environment)
            report = loop.train(rivals.run, started)
            return policies.for_user(config, [agent.policy for agent in rivals.agents]), report
        if config.subpolicies:
            agent: Agent = Master(config, environment, policies.team_for_training(config))
        else:
            agent = Agent(config, environment)
        report = loop.train(agent.run, started, shipped.reference_for(config))
    if config.save_weight:
        weights_folder.write(agent.policy.model, agent.config, agent.step)
    return policies.for_user(config, [agent.policy]), report


def _train_ddpg(settings: Mapping[str, Any], started: float) -> tuple["Policy", "TrainReport"]:
    config = ddpg.config.get_config(**settings)
    dqn.replay_memory.check_fits(config)
    with contextlib.closing(GymEnvironment(config)) as environment:
        from ddpg.agent import Agent
        from rlcore import loop

        agent = Agent(config, environment)
        return policies.for_user(config, [agent.policy]), loop.train(agent.run, started)


def _train_a2c(settings: Mapping[str, Any], started: float) -> tuple["Policy", "TrainReport"]:
    config = a2c.config.get_config(**settings)
    a2c.memory.check_fits(config)
    is_new = config.restart or not run_folder.has_progress(Path(str(config.run_dir)))
    if config.demonstrations and is_new:
        from envs.sc2.demonstrations import Demonstrations

        share = Demonstrations(config.demonstrations, config).expressible_share
        if share < 1:
            print(f"About {1 - share:.1%} of the demonstrations' actions are beyond this layout.")
    with contextlib.closing(GymEnvironment(config)) as environment:
        from a2c.learner import Learner
        from rlcore import loop

        learner = Learner(config, environment)
        report = loop.train(learner.run, started, shipped.reference_for(config))
    return policies.for_user(config, [learner.policy]), report
