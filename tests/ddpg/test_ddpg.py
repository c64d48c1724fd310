"""DDPG and TD3: the maths by hand, known answers, and whole runs."""

import json
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import extralife
from ddpg import losses
from ddpg.agent import Agent
from ddpg.config import get_config
from envs import GymEnvironment
from extralife.commands.train import configure
from rlcore.errors import UsageError

from continuous_probes import Ends, Shades, Steady
from helpers import flags, learned_weights, weights

f32 = np.float32
SMALL = dict(
    algo="ddpg",
    envs=4,
    steps_per_batch=8,
    learn_start=64,
    memory_size=400,
    batch_size=16,
    test_step=0,
    workers=0,
)


def new_agent(env_name="Pendulum-v1", **settings):
    config = get_config(env_name=env_name, **SMALL | dict(xla=False) | settings)
    return Agent(config, GymEnvironment(config))


def flat(model):
    return np.concatenate([np.ravel(w) for w in model.trainable_weights])


def test_the_target_takes_the_lower_critic():
    q_t = f32([[4, 2], [-2, 6], [9, 9]])
    target = losses.critic_target(f32([1, 1, 3]), f32([0.5, 0.5, 0]), q_t)
    np.testing.assert_allclose(target, [1 + 2 / 2, 1 - 2 / 2, 3])
    np.testing.assert_allclose(losses.td_errors(q_t, target), [[-2, 0], [2, -6], [-6, -6]])


def test_the_targets_noise_is_clipped_and_stays_inside_the_bounds():
    actions = losses.smoothed(f32([0, 0, 0.75, -0.75]), f32([0.25, -3, 0.4, -9]))
    np.testing.assert_allclose(actions, [0.25, -0.5, 1, -1])


def test_the_warm_up_is_uniform_and_the_noise_then_is_gaussian_inside_the_bounds():
    agent, states = new_agent(noise=0.25), np.zeros((20_000, 1, 3), f32)
    assert agent.predict(states).std() == pytest.approx(3**-0.5, rel=0.02)
    agent.step = 64
    assert agent.predict(states).std() == pytest.approx(0.25, rel=0.02)
    agent = new_agent(noise=5, learn_start=0)
    assert np.ptp(agent.predict(states)) == 2


def test_td3_moves_the_actor_and_the_soft_targets_at_every_other_update():
    agent = new_agent(algo="td3", tau=0.25, train_frequency=4, steps_per_batch=1, learn_start=4)
    assert (agent.config.twin_critics, agent.config.target_noise) == (True, 0.2)
    networks = agent.actor, agent.critic, agent.target_actor, agent.target_critic
    agent.run_round()
    first = [flat(network) for network in networks]
    moved = []
    for _ in range(2):
        agent.run_round()
        moved.append([(flat(n) != was).any() for n, was in zip(networks, first, strict=True)])
    assert moved == [[False, True, False, False], [True] * 4]
    for online, target, was in zip(networks[:2], networks[2:], first[2:], strict=True):
        np.testing.assert_allclose(flat(target), 0.75 * was + 0.25 * flat(online), atol=1e-6)


@pytest.mark.parametrize("settings", [{}, dict(algo="td3", prioritized=True)], ids=str)
def test_it_reaches_both_ends_of_a_lopsided_box(settings):
    extralife.train(Ends, run_dir="run", max_step=1500, **SMALL | settings)
    policy = extralife.load("run")
    for sign, best in ((1, [1, 0]), (-1, [-1, 5])):
        np.testing.assert_allclose(policy.predict([sign]).action, best, atol=0.15)


@pytest.mark.parametrize(("ends", "low", "high"), [(False, 9, 11), (True, 1, 4.1)])
def test_a_time_limit_is_not_learned_as_death(ends, low, high):
    settings = SMALL | dict(discount=0.9, tau=0.2, max_step=1500, batch_size=64)
    policy = extralife.train(lambda: Steady(ends), **settings)
    assert low < policy.predict([1]).value < high


def test_it_learns_from_stacked_pictures():
    small = dict(screen_height=8, screen_width=8, train_frequency=4, max_step=1200)
    policy = extralife.train(Shades, **SMALL | small)
    assert policy.model.input_shape == (None, 3, 8, 8, 3)
    for colour in (0, 1):
        policy.reset()
        assert policy.predict(Shades.picture(colour)).action == pytest.approx(colour, abs=0.2)


@pytest.mark.xla
def test_a_run_resumes_bit_for_bit_and_starts_others(command, refused):
    settings = SMALL | dict(algo="td3", prioritized=True, history_length=2)
    extralife.train("Pendulum-v1", run_dir="straight", max_step=1024, **settings)
    evaluated = settings | dict(test_step=200, test_episodes=2, test_max_steps=5, workers=1)
    extralife.train("Pendulum-v1", run_dir="stopped", max_step=480, **evaluated)
    assert command("--run_dir=stopped", "--max_step=1024", "--json").json["start_step"] == 480
    np.testing.assert_array_equal(weights("stopped/last.keras"), weights("straight/last.keras"))

    shutil.copy("straight/last.keras", "agent.keras")
    begun = flags(checkpoint="agent.keras", run_dir="next", max_step=1025, test_step=0, xla=False)
    assert command(*begun, "--json").json["start_step"] == 1024
    np.testing.assert_array_equal(*map(learned_weights, ("next/last.keras", "agent.keras")))
    refused("--checkpoint=agent.keras --algo=ddpg", "trained with --algo=td3")


def test_sac_is_the_default_only_where_the_actions_have_bounds(refused):
    class Unbounded(Steady):
        action_space = gymnasium.spaces.Box(-np.inf, np.inf, (1,))

    brief = dict(max_step=1, test_step=0, envs=1, steps_per_batch=2)
    assert extralife.train(Steady, **brief).config.algo == "sac"
    assert configure(dict(env_name=Steady, noise=0.3)).algo == "ddpg"
    assert extralife.train(Unbounded, **brief).config.algo == "ppo"
    with pytest.raises(UsageError, match="finite bounds"):
        extralife.train(Unbounded, algo="td3")
    refused("--env_name=CartPole-v1 --algo=ddpg", "needs a Box")


def test_a_command_without_algo_continues_only_a_run_from_when_ddpg_was_the_default():
    command = dict(env_name="Pendulum-v1", batch_size=16)
    folder = Path(configure(command | dict(algo="ddpg")).run_dir)
    folder.mkdir(parents=True)
    (folder / "results.csv").touch()
    saved = {"format": 1, **configure(command | dict(algo="ddpg")).saved_values()}
    (folder / "config.json").write_text(json.dumps(saved))
    assert configure(command).algo == "sac"

    del saved["was_default"]
    (folder / "config.json").write_text(json.dumps(saved))
    resumed = configure(command)
    assert (Path(resumed.run_dir), resumed.saved_values()["was_default"]) == (folder, True)
    for other in (dict(algo="sac"), dict(restart=True), dict(batch_size=8), dict(temperature=1)):
        assert configure(command | other).algo == "sac"
